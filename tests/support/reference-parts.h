/* What the reference's own files share. */
#pragma once

#include "tests/support/dft.h"
#include "tests/support/reference-resampler.h"
#include "tests/support/reference.h"

/* The promised accuracy of a spectrum. */
#define SPEC_REFERENCE_ACCURACY 1e-5
#define SPEC_RESAMPLED_ACCURACY 2e-5

/* A value and the range that a right float32 result lies in. `exact` is NaN for a frame that
 * holds a NaN, else infinite for one that holds an infinity. */
typedef struct {
  gdouble exact, low, high;
} SpecBounded;

/* One entry of a filterbank's matrix. A right float32 weight lies within `slack` of it. */
typedef struct {
  guint band;
  gint bin;
  gdouble weight, slack;
} SpecReferenceWeight;

struct SpecReference {
  SpecSettings settings;
  SpecFormat stored_format;
  SpecReferenceResampler *resampler; /* or NULL */
  SpecInput input;                   /* these two are the resampler's output, if there is one */
  SpecSignal signal;
  gdouble accuracy;
  SpecReferenceShape shape;
  gint64 padded_length;    /* after pad-to-multiple */
  GArray *interval_frames; /* with average-time, a SpecReferenceGroup for each row */
  GArray *pairs;           /* the two channels of each, for cross-spectra and coherence */
  gint span;
  gboolean is_iq;
  gint bins;       /* of the whole spectrum, numbered from the lowest frequency */
  gint first_kept; /* the bins in the frequency range */
  gint kept;
  guint linear_values;

  gdouble *window;
  gdouble window_sum;
  gdouble window_squares;
  gdouble *gains;  /* of each bin's power */
  GArray *weights; /* of SpecReferenceWeight, or NULL without a filterbank of any kind */
  SpecDft *dft;

  gdouble *frame;             /* fft-size, and for I/Q as much again for Q */
  _Complex double *transform; /* bins */
  SpecBounded *spectrum;      /* two a bin */
  SpecBounded *frame_values;  /* linear_values */
};

/* `window` and its sums. */
void spec_reference_build_window (SpecReference *reference);

/* Each of these fills in `weights` and `linear_values`. */
void spec_reference_build_mel (SpecReference *reference);
void spec_reference_build_bands (SpecReference *reference);
void spec_reference_build_matrix (SpecReference *reference);

static inline void
spec_reference_add_weight (SpecReference *r, guint band, gint bin, gdouble weight, gdouble slack)
{
  g_array_append_vals (r->weights, &(SpecReferenceWeight){band, bin, weight, slack}, 1);
}

/* Counted from the centre frequency. */
static inline gdouble
spec_reference_bin_hz (const SpecReference *r, gint bin)
{
  const gint below_zero = r->is_iq ? r->settings.fft_size / 2 : 0;
  return (gdouble) (bin - below_zero) * r->settings.rate / r->settings.fft_size;
}

/* What weighting and calibration multiply a bin's power by. */
gdouble spec_reference_bin_gain (const SpecReference *reference, gint bin);

/* The run position of a frame's span. */
gint64 spec_reference_frame_start (const SpecReference *reference, gint64 frame);

/* What the scaling multiplies a bin's power by. */
gdouble spec_reference_bin_scale (const SpecReference *reference, gint bin);

/* Fills in `spectrum`, if the frame's samples are finite. Returns the total of their sizes. */
gdouble spec_reference_transform (SpecReference *reference, gint64 frame, guint channel);

/* Fills in `pairs`, and makes them the shape's channels. */
void spec_reference_list_pairs (SpecReference *reference);

/* The frames of an average. */
typedef struct {
  gint64 first;
  gint64 count;

  /* If they share, each weighs as much as its hop has of the positions from `from` to `to`. */
  gboolean shares;
  gdouble from, to;
  gdouble weight; /* of them all; spec_reference_group () fills it in */
} SpecReferenceGroup;

gdouble spec_reference_weigh (
    const SpecReference *reference, const SpecReferenceGroup *group, gint64 frame);

/* One pair's finished values for these frames. */
SpecBounded *spec_reference_pair (
    SpecReference *reference, const SpecReferenceGroup *group, guint pair);

/* One channel of one frame, up to the average. The values last until the next call. */
const SpecBounded *spec_reference_frame (SpecReference *reference, gint64 frame, guint channel);

/* One channel's average of these frames; if `finished`, after the log and the DCT too. */
SpecBounded *spec_reference_group (
    SpecReference *reference, SpecReferenceGroup group, guint channel, gboolean finished);

/* One channel of a finished row. */
SpecBounded *spec_reference_row (SpecReference *reference, gint64 row, guint channel);
