#include "engine/plan/resampling-tables.h"

#include <math.h>
#include <string.h>

#include "engine/base/arithmetic.h"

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
