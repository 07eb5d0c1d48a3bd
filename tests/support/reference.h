/* The whole analysis of one run, plainly and in float64. It shares no table or formula with the
 * product: it takes only the effective settings.
 *
 * A row is one output frame, [channels][values]: a frame, or with `average` a group of them. Rows
 * are computed when asked for, so any row of an endless signal is cheap. */
#pragma once

#include "tests/support/signals.h"

typedef struct SpecReference SpecReference;

/* The settings must be ones that spec_plan_new () accepts. The signal is quantised to the input's
 * format, as spec_signal_encode () stores it. The structs are copied. */
SpecReference *spec_reference_new (
    const SpecSettings *settings, const SpecInput *input, const SpecSignal *signal);
void spec_reference_free (SpecReference *reference);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (SpecReference, spec_reference_free)

typedef struct {
  gint64 frames; /* before averaging */
  gint64 rows;
  guint channels;
  guint values; /* floats a channel: two a bin for complex output */
} SpecReferenceShape;

SpecReferenceShape spec_reference_shape (const SpecReference *reference);

/* [rows][channels][values]; free it with g_free (). */
gdouble *spec_reference_compute (SpecReference *reference, gint64 first_row, gint64 rows);

/* Whether `output`, [rows][channels][values] of the settings' output-format, is right; if not, says
 * where and by how much.
 *
 * Every value must lie within what 1e-5 (with resampling, 2e-5) of its frame's spectrum can become
 * through the later steps, so a log value may be loose in a deep valley and must be tight on a
 * peak. A full linear spectrum must also be within that (relative, L2). A frame with a NaN must be
 * NaN throughout, and one with an infinity must have no finite bin. */
gboolean spec_reference_check (
    SpecReference *reference, gint64 first_row, gint64 rows, const void *output, GError **error);

/* The same for the one row of a partial job: these frames' average, before the log. For pairs of
 * channels it takes the finished row. */
gboolean spec_reference_check_partial (SpecReference *reference, gint64 first_frame, gint64 frames,
    const float *actual, GError **error);
