#include "engine/plan/resampling.h"

#include <math.h>

/* This many terms give I0 to 1e-10 for the largest beta below. */
#define BESSEL_TERMS 23

/* A halving keeps all that `hq` keeps, and takes 130 dB off what would alias into that, if it
 * starts from at least this many times the output's rate. */
#define LEAST_HALVED_RATIO 2.75
#define HALVING_BETA 13.4

/* How many weights have their windows computed side by side, in vector registers. */
#define WINDOW_BATCH 8

static guint
greatest_common_divisor (guint a, guint b)
{
  while (b != 0) {
    const guint rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}

SpecResampling
spec_resampling_design (SpecResampler resampler, guint input_rate, guint rate)
{
  const guint divisor = greatest_common_divisor (input_rate, rate);
  SpecResampling design = {.up = rate / divisor, .down = input_rate / divisor};
  g_assert (design.up > 0);
  const gdouble slow_ticks = MAX (design.up, design.down); /* a sample of the lower rate */
  const gdouble bandwidth = design.up / slow_ticks;

  gdouble half_ticks;
  if (resampler == SPEC_RESAMPLER_HQ) {
    design.cutoff = 0.956872 * bandwidth;
    design.kaiser_beta = 13.04;
    half_ticks = 97 * slow_ticks;
    while (ldexp (design.down, -(gint) design.halvings) >= LEAST_HALVED_RATIO * design.up)
      design.halvings++;
  } else if (resampler == SPEC_RESAMPLER_FFMPEG) {
    design.cutoff = MIN (1, 0.97 * rate / input_rate);
    design.kaiser_beta = 9;
    half_ticks = ceil (ceil (32 / design.cutoff) / 2) * design.up;
  } else {
    design.cutoff = 0.99 * bandwidth;
    half_ticks = 6 / 0.99 * slow_ticks;
  }
  design.half_width = half_ticks / design.up;
  design.reach = (gint64) half_ticks;
  design.taps = 2 * design.reach / design.up + 1;
  design.needed_reach =
      design.reach + (gint64) design.up * SPEC_HALVING_REACH * ((1 << design.halvings) - 1);
  return design;
}

SpecResampling
spec_resampling_design_halved (const SpecResampling *resampling)
{
  if (resampling->halvings == 0)
    return *resampling;
  return spec_resampling_design (
      SPEC_RESAMPLER_HQ, resampling->down, resampling->up << resampling->halvings);
}

/* floor ((value * factor + addend) / divisor) and its remainder, for a `value` of at least 0. The
 * product itself may not fit 64 bits. */
static gint64
scale (gint64 value, guint factor, gint64 addend, guint divisor, guint *remainder)
{
  const gint64 rest = value % divisor * factor + addend;
  const gint64 quotient = rest / divisor - (rest % divisor < 0);
  if (remainder)
    *remainder = rest - quotient * divisor;
  return value / divisor * factor + quotient;
}

SpecTaps
spec_resampling_find_taps (const SpecResampling *resampling, gint64 output)
{
  const guint up = resampling->up;
  guint remainder;
  const gint64 first = scale (output, resampling->down, up - 1 - resampling->reach, up, &remainder);
  const guint phase = up - 1 - remainder;
  return (SpecTaps){first, (2 * resampling->reach - phase) / up + 1, phase};
}

gint64
spec_resampling_input_start (const SpecResampling *resampling, gint64 output)
{
  const guint up = resampling->up;
  return scale (output, resampling->down, up - 1 - resampling->needed_reach, up, NULL);
}

gint64
spec_resampling_input_end (const SpecResampling *resampling, gint64 output)
{
  return scale (output, resampling->down, resampling->needed_reach, resampling->up, NULL) + 1;
}

gint64
spec_resampling_count_outputs (const SpecResampling *resampling, gint64 inputs)
{
  return scale (inputs, resampling->up, resampling->down - 1, resampling->down, NULL);
}

gint64
spec_resampling_count_ready (const SpecResampling *resampling, gint64 inputs)
{
  const guint down = resampling->down;
  const gint64 ready =
      scale (inputs, resampling->up, down - 1 - resampling->needed_reach, down, NULL);
  return MAX (ready, 0);
}

gint64
spec_resampling_first_output_from (const SpecResampling *resampling, gint64 input)
{
  return scale (input - 1, resampling->up, resampling->needed_reach, resampling->down, NULL) + 1;
}

gint64
spec_resampling_max_inputs (const SpecResampling *resampling, gint64 outputs)
{
  return scale (outputs - 1, resampling->down, 2 * resampling->needed_reach, resampling->up, NULL) +
      1;
}

/* The window comes first, as a power series in 1 - u^2, which has no trouble beyond u = 1. `start`
 * is the first weight's distance from the output, in input samples. */
static void
fill_kaiser (const SpecResampling *resampling, gdouble start, gdouble *weights)
{
  gdouble terms[BESSEL_TERMS] = {1};
  gdouble peak = 1;
  for (guint k = 1; k < BESSEL_TERMS; k++) {
    const gdouble root = resampling->kaiser_beta / (2 * k);
    terms[k] = terms[k - 1] * root * root;
    peak += terms[k];
  }

  for (guint tap = 0; tap < resampling->taps; tap += WINDOW_BATCH) {
    gdouble heights[WINDOW_BATCH], sums[WINDOW_BATCH] = {0};
    for (guint i = 0; i < WINDOW_BATCH; i++) {
      const gdouble u = (start + tap + i) / resampling->half_width;
      heights[i] = 1 - u * u;
    }
    for (guint k = BESSEL_TERMS; k-- > 0;) {
      for (guint i = 0; i < WINDOW_BATCH; i++)
        sums[i] = sums[i] * heights[i] + terms[k];
    }
    for (guint i = 0; i < MIN (WINDOW_BATCH, resampling->taps - tap); i++)
      weights[tap + i] = sums[i] / peak;
  }
}

static void
fill_hann (const SpecResampling *resampling, gdouble start, gdouble *weights)
{
  for (guint tap = 0; tap < resampling->taps; tap++)
    weights[tap] = 0.5 + 0.5 * cos (G_PI * (start + tap) / resampling->half_width);
}

/* The sine comes from a rotation, since a table's worth of sin () would outlast a short file. */
static void
multiply_by_sinc (const SpecResampling *resampling, gdouble start, gdouble *weights)
{
  const gdouble step = G_PI * resampling->cutoff;
  const gdouble step_sine = sin (step), step_cosine = cos (step);
  gdouble sine = sin (step * start), cosine = cos (step * start);
  for (guint tap = 0; tap < resampling->taps; tap++) {
    const gdouble distance = start + tap;
    if (distance == 0)
      weights[tap] *= resampling->cutoff;
    else
      weights[tap] *= (fabs (distance) < 1 ? sin (step * distance) : sine) / (G_PI * distance);

    const gdouble next_sine = sine * step_cosine + cosine * step_sine;
    cosine = cosine * step_cosine - sine * step_sine;
    sine = next_sine;
  }
}

void
spec_resampling_weigh (const SpecResampling *resampling, gdouble phase, gdouble *weights)
{
  const gdouble start = (phase - (gdouble) resampling->reach) / resampling->up;
  if (resampling->kaiser_beta > 0)
    fill_kaiser (resampling, start, weights);
  else
    fill_hann (resampling, start, weights);
  multiply_by_sinc (resampling, start, weights);
}

void
spec_resampling_weigh_halving (float weights[SPEC_HALVING_REACH + 1])
{
  const SpecResampling halving = {.up = 1,
      .down = 2,
      .reach = SPEC_HALVING_REACH,
      .taps = 2 * SPEC_HALVING_REACH + 1,
      .cutoff = 0.5,
      .half_width = SPEC_HALVING_REACH + 1,
      .kaiser_beta = HALVING_BETA};
  gdouble exact[2 * SPEC_HALVING_REACH + 1];
  spec_resampling_weigh (&halving, 0, exact);
  for (gsize i = 0; i <= SPEC_HALVING_REACH; i++)
    weights[i] = (float) exact[2 * i];
}
