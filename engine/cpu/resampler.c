#include "engine/cpu/resampler.h"

#include "engine/cpu/decode.h"

/* A block has about this many outputs, or fewer if their inputs would overflow the cache. */
#define BLOCK_OUTPUTS 2048
#define BLOCK_INPUTS 32768

static const SpecPolyphaseRules polyphase_rules = {.alignment = 1, .longest_period = G_MAXUINT};

void
spec_cpu_resampler_init (SpecCpuResampler *resampler, const SpecPlan *plan)
{
  const SpecResampling *resampling = plan->resampling;
  *resampler = (SpecCpuResampler){.plan = plan};
  if (!resampling)
    return;

  const guint outputs =
      MIN ((guint64) BLOCK_INPUTS * resampling->up / resampling->down, BLOCK_OUTPUTS);
  SpecPolyphase *shape = &resampler->polyphase.shape;
  resampler->is_polyphase = spec_polyphase_lay_out (resampling, polyphase_rules, shape);
  if (resampler->is_polyphase) {
    resampler->period_outputs = shape->period_outputs;
    resampler->block_periods =
        MAX (outputs / shape->period_outputs / SPEC_CPU_PERIODS, 1) * SPEC_CPU_PERIODS;
    resampler->input_floats = spec_polyphase_count_inputs (shape, resampler->block_periods);
    resampler->table_bytes =
        spec_polyphase_count_weights (shape) * sizeof (float) + shape->groups * sizeof (guint32);
    return;
  }

  SpecCubicTable *cubics = &resampler->cubics;
  cubics->pieces = spec_cubics_count_pieces (resampling);
  cubics->row_floats = spec_round_up (resampling->taps, SPEC_CUBIC_BATCH);
  resampler->period_outputs = 1;
  resampler->block_periods = outputs;
  resampler->input_floats = spec_resampling_max_inputs (resampling, outputs) + SPEC_CUBIC_BATCH;
  resampler->table_bytes =
      (gsize) cubics->pieces * SPEC_CUBIC_TERMS * cubics->row_floats * sizeof (float);
}

void
spec_cpu_resampler_fill_tables (SpecCpuResampler *resampler)
{
  const SpecResampling *resampling = resampler->plan->resampling;
  if (!resampling)
    return;

  resampler->memory = g_malloc0 (resampler->table_bytes + SPEC_CACHE_LINE);
  float *table =
      (float *) ((guint8 *) resampler->memory + -(guintptr) resampler->memory % SPEC_CACHE_LINE);
  if (resampler->is_polyphase) {
    SpecPolyphaseTable *polyphase = &resampler->polyphase;
    polyphase->weights = table;
    polyphase->starts = (guint32 *) (table + spec_polyphase_count_weights (&polyphase->shape));
    spec_polyphase_fill (resampling, polyphase_rules, &polyphase->shape, table, polyphase->starts);
  } else {
    const gsize row = resampler->cubics.row_floats;
    resampler->cubics.terms = table;
    spec_cubics_fill (resampling, (SpecCubicStrides){SPEC_CUBIC_TERMS * row, row, 1}, table);
  }
}

void
spec_cpu_resampler_clear (SpecCpuResampler *resampler)
{
  g_clear_pointer (&resampler->memory, g_free);
}

/* The first period may start before the frames do, and the last block may end after them. */
gsize
spec_cpu_resampler_output_floats (const SpecCpuResampler *resampler, guint frames)
{
  return spec_segment_max_positions (resampler->plan, frames) +
      (gsize) (resampler->block_periods + 1) * resampler->period_outputs + SPEC_POLYPHASE_GROUP;
}

static void
append_periods (const SpecCpuResampler *resampler, const SpecCpuKernel *kernel, guint periods,
    SpecResampled *resampled)
{
  const SpecPlan *plan = resampler->plan;
  const SpecTaps taps = spec_resampling_find_taps (plan->resampling, resampled->held.end);
  const gsize count = resampler->is_polyphase
      ? spec_polyphase_count_inputs (&resampler->polyphase.shape, periods)
      : (gsize) spec_resampling_max_inputs (plan->resampling, periods) + SPEC_CUBIC_BATCH;
  const float *inputs = spec_cpu_decode_input (
      plan, resampled->segment, resampled->channel, taps.first, count, resampled->inputs);

  float *outputs = resampled->outputs + (resampled->held.end - resampled->held.start);
  if (resampler->is_polyphase)
    kernel->multiply_periods (&resampler->polyphase, inputs, periods, outputs);
  else
    kernel->interpolate (
        plan->resampling, &resampler->cubics, inputs, taps.phase, periods, outputs);
  resampled->held.end += (gint64) periods * resampler->period_outputs;
}

/* Drops what lies before `start`, or everything if that leaves nothing to go on from. */
static void
move_on_to (const SpecCpuResampler *resampler, gint64 start, SpecResampled *resampled)
{
  SpecSampleRange *held = &resampled->held;
  if (start < held->start || start > held->end) {
    held->start = held->end = start - start % resampler->period_outputs;
    return;
  }
  memmove (resampled->outputs, resampled->outputs + (start - held->start),
      (held->end - start) * sizeof (float));
  held->start = start;
}

SpecSegment
spec_cpu_resample (const SpecCpuResampler *resampler, const SpecCpuKernel *kernel,
    const SpecSegment *segment, guint channel, SpecSampleRange needed, gint64 wanted_end,
    SpecResampled *resampled)
{
  SpecSampleRange *held = &resampled->held;
  if (resampled->segment != segment || resampled->channel != channel) {
    resampled->segment = segment;
    resampled->channel = channel;
    *held = (SpecSampleRange){0};
  }
  if (needed.start < needed.end && (needed.start < held->start || needed.end > held->end)) {
    move_on_to (resampler, needed.start, resampled);
    while (held->end < needed.end) {
      const guint64 periods = spec_divide_up (wanted_end - held->end, resampler->period_outputs);
      append_periods (resampler, kernel, MIN (periods, resampler->block_periods), resampled);
    }
  }

  SpecSegment result = *segment;
  result.samples = (const guint8 *) resampled->outputs;
  result.first_sample = held->start;
  result.sample_count = needed.start < needed.end ? held->end - held->start : 0;
  result.plane_stride = 0;
  return result;
}
