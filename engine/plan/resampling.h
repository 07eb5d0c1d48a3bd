/* The filter that converts a run from the input's rate to the analysis rate.
 *
 * Input and output samples lie on one grid of ticks: input n at tick n * up, and output m at tick
 * m * down. An output is a weighted sum of the inputs within `reach` ticks of it, and inputs
 * outside the run are zeros. The weights depend only on the output's phase, which is how many
 * ticks its first input lies inside that reach. */
#pragma once

#include "engine/plan/kernel-types.h"
#include "engine/plan/settings.h"

#define SPEC_MAX_RESAMPLING_RATIO 1000

/* The filter that halves a rate reads this many samples to each side. */
#define SPEC_HALVING_REACH 31

/* What a filter's weights are for. widening.h explains the last two. */
typedef enum {
  SPEC_WEIGHS_SAMPLES,
  SPEC_WEIGHS_DIFFERENCES, /* each tap's sample from the next one's, so there is one tap less */

  /* Two weights complete those sums. The anchor takes the filter's gain less 1. And where a phase
   * lacks the last tap, its differences leave that tap's weight on the sample before, so the second
   * takes it off again. */
  SPEC_WEIGHS_REMAINDERS,
} SpecWeighed;

typedef struct {
  guint up;   /* the two rates in lowest terms: the output's, ... */
  guint down; /* ... and the input's */
  gint64 reach;
  guint taps; /* the most inputs that one output reads */

  /* A back end may halve the input's rate this many times first, with a short filter, which changes
   * the result by less than 1e-6. That reads a little further, so a job holds every input within
   * `needed_reach` ticks of its outputs. */
  guint halvings;
  gint64 needed_reach;

  gdouble cutoff;      /* as a fraction of half the input's rate */
  gdouble half_width;  /* of the window, in input samples */
  gdouble kaiser_beta; /* 0 for a Hann window */

  /* Whether differences have weights that pass an offset exactly, where the plain ones would turn a
   * millionth of it into tones. The filters that copy another library's copy its tones too. */
  gboolean spares_offset;
  SpecWeighed weighed;
} SpecResampling;

/* The rates differ, by a factor of at most SPEC_MAX_RESAMPLING_RATIO. `resampler` is not `none`. */
SpecResampling spec_resampling_design (SpecResampler resampler, gdouble input_rate, gdouble rate);

/* The filter that is left to apply after the halvings. */
SpecResampling spec_resampling_design_halved (const SpecResampling *resampling);

/* The same filter with other weights. `resampling` weighs samples. */
SpecResampling spec_resampling_weighing (const SpecResampling *resampling, SpecWeighed weighed);

/* The filter for a halving. Only its middle weight, which is 1/2, and the weights at odd distances
 * are not 0. This writes the latter, from the earliest sample to the latest. */
void spec_resampling_weigh_halving (float weights[SPEC_HALVING_REACH + 1]);

/* The inputs that one output reads. They may lie outside the run. */
typedef struct {
  gint64 first;
  guint count;
  guint phase; /* below `up` */
} SpecTaps;

SpecTaps spec_resampling_find_taps (const SpecResampling *resampling, gint64 output);

/* Writes `taps` weights. `phase` need not be whole. Where the last weight lies beyond the reach, it
 * continues the filter's curve smoothly, so that weights can be interpolated between phases. */
void spec_resampling_weigh (const SpecResampling *resampling, gdouble phase, gdouble *weights);

/* Outputs of a later phase than this have one tap less than `taps`. */
static inline guint
spec_resampling_last_full_phase (const SpecResampling *resampling)
{
  return 2 * resampling->reach % resampling->up;
}

/* The first input that a job must hold for `output`, and the position after the last. */
gint64 spec_resampling_input_start (const SpecResampling *resampling, gint64 output);
gint64 spec_resampling_input_end (const SpecResampling *resampling, gint64 output);

/* How many outputs can be computed from the first `inputs` samples of a run that goes on. */
gint64 spec_resampling_count_ready (const SpecResampling *resampling, gint64 inputs);

/* The first output that needs no input before position `input`, which is at least 1. */
gint64 spec_resampling_first_output_from (const SpecResampling *resampling, gint64 input);

/* The most inputs that `outputs` consecutive outputs need. */
gint64 spec_resampling_max_inputs (const SpecResampling *resampling, gint64 outputs);

/* The rest makes the tables that kernel-types.h describes. Sizes are known before anything is
 * allocated, so that a back end can hold them against its memory limit. */

/* What a back end asks of a polyphase table. */
typedef struct {
  /* Groups start on a multiple of this, and `columns` is one. Above 1, `pitch` is an odd multiple
   * of it, so that neighbouring periods fall into different banks of shared memory. */
  guint alignment;
  guint longest_period; /* in inputs; one turn of the ratio may be longer */
} SpecPolyphaseRules;

/* FALSE if the table would be too large to pay. */
gboolean spec_polyphase_lay_out (
    const SpecResampling *resampling, SpecPolyphaseRules rules, SpecPolyphase *shape);

static inline gsize
spec_polyphase_count_weights (const SpecPolyphase *shape)
{
  return (gsize) shape->groups * shape->columns * SPEC_POLYPHASE_GROUP;
}

/* The floats of laid-out input that `periods` neighbouring periods read. */
static inline gsize
spec_polyphase_count_inputs (const SpecPolyphase *shape, guint periods)
{
  return (gsize) (periods - 1) * shape->pitch + shape->width;
}

/* `weights` is [groups][columns][SPEC_POLYPHASE_GROUP]. `starts` gets, for each group, where its
 * first column lies in a period's laid-out input. */
void spec_polyphase_fill (const SpecResampling *resampling, SpecPolyphaseRules rules,
    const SpecPolyphase *shape, float *weights, guint32 *starts);

guint spec_cubics_count_pieces (const SpecResampling *resampling);
SpecCubics spec_cubics_describe (const SpecResampling *resampling);

/* The floats from one piece, one term and one tap of a table of cubics to the next. */
typedef struct {
  gsize piece;
  gsize term;
  gsize tap;
} SpecCubicStrides;

/* Term k is the factor of the phase's k-th power. */
void spec_cubics_fill (const SpecResampling *resampling, SpecCubicStrides strides, float *table);

/* A new table of [taps][pieces][SPEC_CUBIC_TERMS]. */
GBytes *spec_cubics_new_by_taps (const SpecResampling *resampling);

/* Such a table of the filter's SPEC_WEIGHS_REMAINDERS, or NULL if it spares an offset. */
GBytes *spec_cubics_new_remainders (const SpecResampling *resampling);
