/* What the reference's own files share. */
#pragma once

#include "tests/support/dft.h"
#include "tests/support/reference.h"

/* The promised accuracy of a spectrum. */
#define SPEC_REFERENCE_ACCURACY 1e-5

/* A value and the range that a right float32 result lies in. `exact` is NaN for a frame that
 * holds a NaN, else infinite for one that holds an infinity. */
typedef struct {
  gdouble exact, low, high;
} SpecBounded;

/* A bin's part in the mel bank: it is on the rising side of `band`, and so on the falling side of
 * the one before. */
typedef struct {
  gint band;
  gdouble rising, falling;
} SpecMelShare;

struct SpecReference {
  SpecSettings settings;
  SpecInput input;
  SpecSignal signal;
  SpecReferenceShape shape;
  gint64 padded_length; /* after pad-to-multiple */
  gint span;
  gint bins;
  gint first_kept; /* without mel */
  guint linear_values;

  gdouble *window;
  gdouble window_sum;
  gdouble window_squares;
  SpecMelShare *mel; /* one a bin, or NULL */
  SpecDft *dft;

  gdouble *frame;            /* fft-size */
  SpecBounded *spectrum;     /* two a bin */
  SpecBounded *frame_values; /* linear_values */
};

/* `window` and its sums. */
void spec_reference_build_window (SpecReference *reference);
void spec_reference_build_mel (SpecReference *reference);

/* One channel of one frame, up to the average. The values last until the next call. */
const SpecBounded *spec_reference_frame (SpecReference *reference, gint64 frame, guint channel);

/* One channel's average of these frames; if `finished`, after the log and the DCT too. */
SpecBounded *spec_reference_group (
    SpecReference *reference, gint64 first_frame, gint64 frames, guint channel, gboolean finished);

/* One channel of a finished row. */
SpecBounded *spec_reference_row (SpecReference *reference, gint64 row, guint channel);
