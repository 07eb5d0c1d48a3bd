#include "engine/plan/resampling.h"

#include <math.h>
#include <string.h>

#include "engine/base/arithmetic.h"
#include "engine/plan/rate.h"
#include "engine/plan/widening.h"

/* This many terms give I0 to 1e-10 for the largest beta below. */
#define BESSEL_TERMS 23

/* A halving keeps all that `hq` keeps, and takes 130 dB off what would alias into that, if it
 * starts from at least this many times the output's rate. */
#define LEAST_HALVED_RATIO 2.75
#define HALVING_BETA 13.4

/* How many weights have their windows computed side by side, in vector registers. */
#define WINDOW_BATCH 8

static guint
count_sample_taps (const SpecResampling *resampling)
{
  return 2 * resampling->reach / resampling->up + 1;
}

/* With the rates `in` and `out`, and `low` the lower of them, output m is
 *
 *   y[m] = sum over n of x[n] * (low / in) * c * sinc (c t) * w (t / H)
 *   t = (m / out - n / in) * low,   |t| <= H
 *
 * So c is the cutoff as a fraction of half the lower rate, and the window w reaches H samples of
 * that rate to each side. A NaN spreads as far.
 *
 *   resampler    c              H                                     w (u)
 *   hq           0.956872       97                                    Kaiser, beta 13.04
 *   ffmpeg       f * in / low   ceil (ceil (32 / f) / 2) * low / in   Kaiser, beta 9
 *   torchaudio   0.99           6 / 0.99                              cos^2 (pi u / 2)
 *
 * Here f = min (1, 0.97 * out / in). With its halvings, `hq` may read up to 23 samples further. */
SpecResampling
spec_resampling_design (SpecResampler resampler, gdouble input_rate, gdouble rate)
{
  const SpecFraction ratio = spec_rate_divide (rate, input_rate);
  SpecResampling design = {.up = ratio.numerator, .down = ratio.denominator};
  g_assert (design.up > 0);
  const gdouble slow_ticks = MAX (design.up, design.down); /* a sample of the lower rate */
  const gdouble bandwidth = design.up / slow_ticks;

  gdouble half_ticks;
  if (resampler == SPEC_RESAMPLER_HQ) {
    design.cutoff = 0.956872 * bandwidth;
    design.kaiser_beta = 13.04;
    design.spares_offset = TRUE;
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
  design.taps = count_sample_taps (&design);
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

SpecResampling
spec_resampling_weighing (const SpecResampling *resampling, SpecWeighed weighed)
{
  SpecResampling other = *resampling;
  other.weighed = weighed;
  other.taps =
      weighed == SPEC_WEIGHS_REMAINDERS ? 2 : other.taps - (weighed == SPEC_WEIGHS_DIFFERENCES);
  return other;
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
  const guint count = resampling->taps - (phase > spec_resampling_last_full_phase (resampling));
  return (SpecTaps){first, count, phase};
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

static void
weigh_samples (const SpecResampling *resampling, gdouble phase, gdouble *weights)
{
  const gdouble start = (phase - (gdouble) resampling->reach) / resampling->up;
  if (resampling->kaiser_beta > 0)
    fill_kaiser (resampling, start, weights);
  else
    fill_hann (resampling, start, weights);
  multiply_by_sinc (resampling, start, weights);
}

void
spec_resampling_weigh (const SpecResampling *resampling, gdouble phase, gdouble *weights)
{
  if (resampling->weighed == SPEC_WEIGHS_SAMPLES) {
    weigh_samples (resampling, phase, weights);
    return;
  }
  SpecResampling plain = *resampling;
  const guint taps = plain.taps = count_sample_taps (resampling);
  g_autofree gdouble *of_samples = g_new0 (gdouble, taps);
  weigh_samples (&plain, phase, of_samples);
  gdouble gain = 0;
  for (guint tap = 0; tap < taps; tap++)
    gain += of_samples[tap];
  if (resampling->weighed == SPEC_WEIGHS_REMAINDERS) {
    weights[0] = gain - 1;
    weights[1] = -of_samples[taps - 1];
    return;
  }

  /* A difference has the weights of all the samples beyond it, as seen from the anchor. */
  const gdouble factor = resampling->spares_offset ? 1 / gain : 1;
  gdouble so_far = 0;
  for (guint tap = 0; tap + 1 < taps; tap++) {
    so_far += of_samples[tap];
    weights[tap] = factor * ((tap < spec_anchor_tap (taps) ? 0 : gain) - so_far);
  }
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

/* A polyphase table may take 4 MiB. Its sums are plain float32 ones, which more taps would make too
 * inexact. Periods are computed whole, so a longer one would waste much on a small job. */
#define MAX_WEIGHTS ((gsize) 1 << 20)
#define MAX_TAPS 8192
#define MAX_PERIOD 4096

/* A period is made longer until padding adds no more than this to its work. */
#define TOLERATED_PADDING 1.05

/* Cubics over this many pieces for each sample of the lower rate are as exact as a float. */
#define PIECES_A_SAMPLE 32

/* Where an input lies once it is laid out. It is counted from the first period's start. */
static guint
lay_out_input (const SpecPolyphase *shape, gint64 input)
{
  const guint index = input + shape->lead;
  return index / shape->period_inputs * shape->pitch + index % shape->period_inputs;
}

static guint
find_group_start (const SpecResampling *resampling, SpecPolyphaseRules rules,
    const SpecPolyphase *shape, guint group)
{
  const SpecTaps taps =
      spec_resampling_find_taps (resampling, (gint64) group * SPEC_POLYPHASE_GROUP);
  return lay_out_input (shape, taps.first) / rules.alignment * rules.alignment;
}

/* The shape whose period is `turns` turns of the ratio. */
static SpecPolyphase
shape_period (const SpecResampling *resampling, SpecPolyphaseRules rules, guint turns)
{
  const guint alignment = rules.alignment;
  SpecPolyphase shape = {
      .period_outputs = turns * resampling->up,
      .period_inputs = turns * resampling->down,
      .lead = -spec_resampling_find_taps (resampling, 0).first,
  };
  shape.pitch = spec_round_up (shape.period_inputs, alignment) | (alignment > 1 ? alignment : 0);
  shape.groups = spec_divide_up (shape.period_outputs, SPEC_POLYPHASE_GROUP);

  guint start = 0;
  for (guint group = 0; group < shape.groups; group++) {
    const guint last = MIN ((group + 1) * SPEC_POLYPHASE_GROUP, shape.period_outputs) - 1;
    const SpecTaps taps = spec_resampling_find_taps (resampling, last);
    const guint end = lay_out_input (&shape, taps.first + taps.count - 1) + 1;
    start = find_group_start (resampling, rules, &shape, group);
    shape.columns = MAX (shape.columns, spec_round_up (end - start, alignment));
  }
  shape.width = start + shape.columns;
  return shape;
}

gboolean
spec_polyphase_lay_out (
    const SpecResampling *resampling, SpecPolyphaseRules rules, SpecPolyphase *shape)
{
  gdouble least_padding = INFINITY;
  for (guint turns = 1; least_padding > TOLERATED_PADDING; turns++) {
    if (resampling->taps > MAX_TAPS ||
        turns * MAX (resampling->up, resampling->down) > MAX_PERIOD ||
        (turns > 1 && turns * resampling->down > rules.longest_period))
      break;
    const SpecPolyphase tried = shape_period (resampling, rules, turns);
    const gdouble padding = (gdouble) tried.groups * SPEC_POLYPHASE_GROUP / tried.period_outputs *
        tried.pitch / tried.period_inputs;
    if (padding < least_padding && spec_polyphase_count_weights (&tried) <= MAX_WEIGHTS) {
      least_padding = padding;
      *shape = tried;
    }
  }
  return isfinite (least_padding);
}

void
spec_polyphase_fill (const SpecResampling *resampling, SpecPolyphaseRules rules,
    const SpecPolyphase *shape, float *weights, guint32 *starts)
{
  g_autofree gdouble *exact = g_new (gdouble, resampling->taps);
  memset (weights, 0, spec_polyphase_count_weights (shape) * sizeof (float));
  for (guint group = 0; group < shape->groups; group++)
    starts[group] = find_group_start (resampling, rules, shape, group);

  /* Outputs that are `up` apart have the same phase. */
  for (guint first = 0; first < resampling->up; first++) {
    spec_resampling_weigh (resampling, spec_resampling_find_taps (resampling, first).phase, exact);
    for (guint output = first; output < shape->period_outputs; output += resampling->up) {
      const SpecTaps taps = spec_resampling_find_taps (resampling, output);
      const gsize group = output / SPEC_POLYPHASE_GROUP;
      for (guint tap = 0; tap < taps.count; tap++) {
        const gsize column = lay_out_input (shape, taps.first + tap) - starts[group];
        weights[(group * shape->columns + column) * SPEC_POLYPHASE_GROUP +
            output % SPEC_POLYPHASE_GROUP] = (float) exact[tap];
      }
    }
  }
}

guint
spec_cubics_count_pieces (const SpecResampling *resampling)
{
  return (guint) ceil (PIECES_A_SAMPLE * resampling->cutoff);
}

/* Each cubic passes through the filter at the piece's Chebyshev nodes, +-inner and +-outer. */
void
spec_cubics_fill (const SpecResampling *resampling, SpecCubicStrides strides, float *table)
{
  const gdouble inner = cos (3 * G_PI / 8) / 2, outer = cos (G_PI / 8) / 2;
  const gdouble nodes[SPEC_CUBIC_TERMS] = {inner, -inner, outer, -outer};
  const gdouble spread = outer * outer - inner * inner;
  const guint pieces = spec_cubics_count_pieces (resampling);
  const gsize taps = resampling->taps;
  g_autofree gdouble *at = g_new (gdouble, SPEC_CUBIC_TERMS * taps);

  for (guint piece = 0; piece < pieces; piece++) {
    for (guint node = 0; node < SPEC_CUBIC_TERMS; node++)
      spec_resampling_weigh (
          resampling, (piece + 0.5 + nodes[node]) / pieces * resampling->up, at + node * taps);

    for (gsize tap = 0; tap < taps; tap++) {
      const gdouble inner_even = (at[tap] + at[taps + tap]) / 2;
      const gdouble inner_odd = (at[tap] - at[taps + tap]) / (2 * inner);
      const gdouble outer_even = (at[2 * taps + tap] + at[3 * taps + tap]) / 2;
      const gdouble outer_odd = (at[2 * taps + tap] - at[3 * taps + tap]) / (2 * outer);
      const gdouble square = (outer_even - inner_even) / spread;
      const gdouble cube = (outer_odd - inner_odd) / spread;
      float *cubic = table + piece * strides.piece + tap * strides.tap;
      cubic[0] = (float) (inner_even - square * inner * inner);
      cubic[strides.term] = (float) (inner_odd - cube * inner * inner);
      cubic[2 * strides.term] = (float) square;
      cubic[3 * strides.term] = (float) cube;
    }
  }
}

SpecCubics
spec_cubics_describe (const SpecResampling *resampling)
{
  const guint pieces = spec_cubics_count_pieces (resampling);
  return (SpecCubics){resampling->up, resampling->down, resampling->taps,
      spec_resampling_last_full_phase (resampling), pieces, (gdouble) pieces / resampling->up};
}

GBytes *
spec_cubics_new_by_taps (const SpecResampling *resampling)
{
  const gsize pieces = spec_cubics_count_pieces (resampling);
  const gsize bytes = sizeof (float) * SPEC_CUBIC_TERMS * pieces * resampling->taps;
  float *table = g_malloc (bytes);
  spec_cubics_fill (
      resampling, (SpecCubicStrides){SPEC_CUBIC_TERMS, 1, pieces * SPEC_CUBIC_TERMS}, table);
  return g_bytes_new_take (table, bytes);
}

GBytes *
spec_cubics_new_remainders (const SpecResampling *resampling)
{
  const SpecResampling remainders = spec_resampling_weighing (resampling, SPEC_WEIGHS_REMAINDERS);
  return resampling->spares_offset ? NULL : spec_cubics_new_by_taps (&remainders);
}
