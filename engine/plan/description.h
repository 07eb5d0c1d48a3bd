/* What the numbers of an output frame are: their unit, and where their bins lie in frequency. The
 * library for applications has a copy of this code, so it needs nothing but GLib. */
#pragma once

#include "engine/plan/rows.h"
#include "engine/plan/settings.h"
#include "engine/plan/shape.h"

/* The names of the kinds of axis, from SPEC_AXIS_LINEAR on. NULL ends the list. */
extern const char *const spec_axis_names[];

/* An axis as the caps tell it: by its two ends, between which the bins are evenly spaced on the
 * axis's own scale. */
typedef struct {
  SpecAxisKind kind;
  SpecMelScale mel_scale;
  SpecBands bands;
  guint bins;
  gdouble first_frequency; /* the centres of the first and last bin, or the outer mel edges */
  gdouble last_frequency;
  gdouble bin_width; /* of the transform, in Hz */
} SpecFrequencyGrid;

/* Without frequencies, the three functions after this one give NaN. */
static inline gboolean
spec_grid_has_frequencies (const SpecFrequencyGrid *grid)
{
  return grid->kind != SPEC_AXIS_CEPSTRAL && grid->kind != SPEC_AXIS_FILTERBANK;
}

/* `bin` may be a fraction, and may lie outside the axis. */
gdouble spec_grid_get_frequency (const SpecFrequencyGrid *grid, gdouble bin);
gdouble spec_grid_get_bin (const SpecFrequencyGrid *grid, gdouble frequency);
void spec_grid_get_edges (const SpecFrequencyGrid *grid, guint bin, gdouble *lower, gdouble *upper);

/* A static string, such as "dB/Hz". */
const char *spec_name_unit (SpecAxisKind axis, SpecOutput output, SpecScaling scaling,
    SpecWeighting weighting, SpecLog log);

/* What turns the logarithm to base 2 into the one that is asked for. */
gdouble spec_log2_factor (SpecLog log, SpecUnit unit);

/* Reads SPEC_WINDOW_VALUES_FIELD. Returns NULL unless it holds exactly `count` finite numbers. */
gdouble *spec_decode_window (const char *text, guint count);

typedef struct {
  SpecValueType type;
  guint channels;
  SpecFrequencyGrid grid;
  const char *unit;
  SpecFramePeriod period;
  gboolean follows_clock; /* each frame is the average of an interval of the clock */
  SpecOutput output;
  gint reference_channel;
} SpecFrameDescription;
