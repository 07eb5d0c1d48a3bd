/* Settings and an input format, checked and turned into the sizes and tables that every back end
 * computes from. A plan never changes, so threads share it freely.
 *
 * For one frame of one output channel, a back end:
 *  1. decodes `window_size` samples (samples.h); for `mix` it adds the channels up;
 *  2. applies stream pre-emphasis and padding (job.h), remove-dc, then frame pre-emphasis;
 *  3. multiplies by `window` and places the result `window_offset` into `fft_size` zeros;
 *  4. transforms, and keeps `kept_bins` bins from `first_bin` (complex output ends here);
 *  5. takes the power, halves it at DC and a true Nyquist bin if `halve_edge_bins`, and takes the
 *     root for magnitude;
 *  6. applies the mel bands, which leaves `linear_values` numbers;
 *  7. averages a group of frames (a partial job ends here);
 *  8. takes the log, then the DCT, which leaves `output_values` numbers. */
#pragma once

#include "engine/base/error.h"
#include "engine/plan/settings.h"

typedef struct {
  SpecFormat format;
  gboolean big_endian;
  gboolean planar;
  guint channels;
  guint rate;
} SpecInput;

/* `count` is at least 1: an empty band has one zero weight, so that a frame's NaN reaches it. */
typedef struct {
  guint first_bin;
  guint count;
  guint first_weight;
} SpecMelBand;

typedef struct {
  SpecSettings settings; /* with `rate` and `max_frequency` filled in */
  SpecInput input;
  guint output_channels;

  /* Frame k spans `span` samples from run position first_frame_start + k * hop_size. */
  guint span;
  gint64 first_frame_start;
  guint window_offset;
  gint64 center_offset;

  /* Holds every constant factor too: integer scale, gain, the mean of a mix, and the root of the
   * scaling with its doubling. */
  float *window;
  gboolean halve_edge_bins;

  guint first_bin; /* with mel, the kept bins are those that any band reads */
  guint kept_bins;
  SpecMelBand *mel_bands; /* NULL without mel; bins count from DC */
  float *mel_weights;
  guint mel_weight_count;

  /* log (x) is log2_factor * log2 (x + log_floor) in `add` mode. In `clamp` mode it is
   * log_of_floor where x <= log_floor, else log2_factor * log2 (x). log_floor is a normal float. */
  float log2_factor;
  float log_floor;
  float log_of_floor;
  float *dct; /* [mfcc][mel_bands], or NULL */

  guint linear_values; /* floats a channel after step 6; two a bin for complex output */
  guint output_values; /* floats a channel after step 8 */
  guint output_bins;   /* the caps' `bins` */
  gdouble first_frequency;
  gdouble last_frequency;

  char *warning; /* for the user, such as an empty mel band, or NULL */
} SpecPlan;

/* Fails with SPEC_ERROR_SETTINGS, before any large allocation. */
SpecPlan *spec_plan_new (const SpecSettings *settings, const SpecInput *input, GError **error);
SpecPlan *spec_plan_ref (SpecPlan *plan);
void spec_plan_unref (SpecPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (SpecPlan, spec_plan_unref)

/* A run's length after pad-to-multiple. */
gint64 spec_plan_run_length (const SpecPlan *plan, gint64 run_samples);

/* The frames of a whole run, after drop-last-frame and before averaging. */
gint64 spec_plan_count_frames (const SpecPlan *plan, gint64 run_samples);

/* Step 8 on the host, for an average merged from partial jobs: one channel's `linear_values` in,
 * its `output_values` out. */
void spec_plan_finish (const SpecPlan *plan, const gdouble *linear, float *output);
