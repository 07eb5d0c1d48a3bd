/* The resampling stage on the CPU. */

#include "engine/cpu/state.h"

/* A block has about this many outputs, or fewer if their inputs would overflow the cache. */
#define BLOCK_OUTPUTS 2048
#define BLOCK_INPUTS 32768

static const SpecPolyphaseRules polyphase_rules = {.alignment = 1, .longest_period = G_MAXUINT};

/* Against a product of a polyphase sum: one with a cubic's weight, and each input that is halved.
 */
#define CUBIC_PRODUCT_COST 8
#define HALVED_INPUT_COST 40

/* The samples after the halvings that `periods` periods read. */
static gsize
count_filter_inputs (const SpecCpuResampler *resampler, guint periods)
{
  if (resampler->is_polyphase)
    return spec_polyphase_count_inputs (&resampler->polyphase.shape, periods);
  return spec_resampling_max_inputs (&resampler->filter, periods) + SPEC_CUBIC_BATCH;
}

/* The samples that `halvings` halvings make `count` from. */
static gsize
count_unhalved (gsize count, guint halvings)
{
  const gsize spread = 2 * SPEC_HALVING_REACH - 1;
  return ((count + spread) << halvings) - spread;
}

void
spec_cpu_resampler_init (SpecCpuResampler *resampler, const SpecPlan *plan)
{
  const SpecResampling *whole = plan->resampling;
  *resampler = (SpecCpuResampler){.plan = plan};
  if (!whole)
    return;

  const SpecResampling *filter = &resampler->filter;
  SpecPolyphase *shape = &resampler->polyphase.shape;
  SpecCubicTable *cubics = &resampler->cubics;
  const guint outputs = MIN ((guint64) BLOCK_INPUTS * whole->up / whole->down, BLOCK_OUTPUTS);
  const gboolean widens = spec_plan_widens (plan);
  const SpecResampling halved = spec_resampling_design_halved (whole);
  resampler->filter =
      spec_resampling_weighing (&halved, widens ? SPEC_WEIGHS_DIFFERENCES : SPEC_WEIGHS_SAMPLES);
  if (widens)
    resampler->widening = spec_plan_describe_widening (plan, &halved);
  resampler->is_polyphase = spec_polyphase_lay_out (filter, polyphase_rules, shape) &&
      shape->period_inputs << whole->halvings <= BLOCK_INPUTS;
  if (resampler->is_polyphase) {
    resampler->period_outputs = shape->period_outputs;
    resampler->block_periods =
        MAX (outputs / shape->period_outputs / SPEC_CPU_PERIODS, 1) * SPEC_CPU_PERIODS;
    resampler->table_bytes =
        spec_polyphase_count_weights (shape) * sizeof (float) + shape->groups * sizeof (guint32);
  } else {
    cubics->pieces = spec_cubics_count_pieces (filter);
    cubics->row_floats = spec_round_up (filter->taps, SPEC_CUBIC_BATCH);
    resampler->period_outputs = 1;
    resampler->block_periods = outputs;
    resampler->table_bytes =
        (gsize) cubics->pieces * SPEC_CUBIC_TERMS * cubics->row_floats * sizeof (float);
  }
  resampler->input_floats = count_unhalved (
      count_filter_inputs (resampler, resampler->block_periods) + widens, whole->halvings);
}

guint64
spec_cpu_resampler_count_products (const SpecCpuResampler *resampler)
{
  const SpecPlan *plan = resampler->plan;
  if (!plan->resampling)
    return 0;
  const guint samples =
      MIN ((guint) plan->settings.hop_size, plan->span) * spec_plan_components (plan);
  const guint64 halved =
      plan->resampling->halvings ? spec_plan_to_input_samples (plan, samples) : 0;
  return HALVED_INPUT_COST * halved +
      (guint64) samples * resampler->filter.taps *
      (resampler->is_polyphase ? 1 : CUBIC_PRODUCT_COST);
}

void
spec_cpu_resampler_fill_tables (SpecCpuResampler *resampler)
{
  const SpecResampling *resampling = &resampler->filter;
  if (!resampler->plan->resampling)
    return;

  if (spec_plan_widens (resampler->plan))
    resampler->remainders = spec_cubics_new_remainders (resampler->plan->resampling);
  if (resampler->remainders)
    resampler->widening.remainders = g_bytes_get_data (resampler->remainders, NULL);
  spec_resampling_weigh_halving (resampler->halving_weights);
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

/* The first period may start before the frames do, and the last block may end after them. */
gsize
spec_cpu_resampler_output_floats (const SpecCpuResampler *resampler, guint frames)
{
  return spec_segment_max_positions (resampler->plan, frames) +
      (gsize) (resampler->block_periods + 1) * resampler->period_outputs + SPEC_POLYPHASE_GROUP;
}

/* The first input that the sample at position `first` after the halvings is made from. */
static gint64
find_unhalved (gint64 first, guint halvings)
{
  return (first - SPEC_HALVING_REACH) * (1 << halvings) + SPEC_HALVING_REACH;
}

/* Returns `count` samples from position `first` of the input after its halvings. */
static const float *
read_halved (const SpecCpuResampler *resampler, const SpecCpuKernel *kernel, gint64 first,
    gsize count, const SpecResampled *resampled)
{
  const guint halvings = resampler->plan->resampling->halvings;
  const float *samples =
      spec_cpu_decode_input (resampler->plan, resampled->segment, resampled->channel,
          find_unhalved (first, halvings), count_unhalved (count, halvings), resampled->inputs);
  for (guint left = halvings; left-- > 0; samples = resampled->inputs)
    kernel->halve (
        resampler->halving_weights, samples, count_unhalved (count, left), resampled->inputs);
  return samples;
}

/* The same for a plan that widens. */
static const gdouble *
read_halved_wide (const SpecCpuResampler *resampler, const SpecCpuKernel *kernel, gint64 first,
    gsize count, const SpecResampled *resampled)
{
  const guint halvings = resampler->plan->resampling->halvings;
  gdouble *room = resampled->wide_inputs;
  const gdouble *samples = spec_cpu_decode_wide_input (resampler->plan, &resampler->widening,
      resampled->segment, resampled->channel, find_unhalved (first, halvings),
      count_unhalved (count, halvings), room);
  for (guint left = halvings; left-- > 0; samples = room)
    kernel->halve_wide (resampler->halving_weights, samples, count_unhalved (count, left), room);
  return samples;
}

/* `inputs` start with the first output's taps, and `phase` is its phase. */
static void
widen (const SpecWidening *widening, const gdouble *inputs, guint phase, const float *sums,
    gsize count, gdouble *outputs)
{
  const SpecCubics cubics = widening->cubics;
  const guint whole_step = cubics.down / cubics.up, phase_step = cubics.down % cubics.up;
  const gdouble unscale = widening->unscale;
  for (gsize i = 0; i < count; i++) {
    const gdouble anchor = inputs[spec_anchor_tap (cubics.taps)];
    gdouble rest = sums[i] * unscale;
    if (widening->remainders)
      rest += spec_wide_find_remainder (
          widening, phase, anchor, inputs[spec_last_shared_tap (cubics.taps)]);
    outputs[i] = anchor + rest;
    const gboolean wraps = phase < phase_step;
    inputs += whole_step + wraps;
    phase += (wraps ? cubics.up : 0) - phase_step;
  }
}

static void
append_periods (const SpecCpuResampler *resampler, const SpecCpuKernel *kernel, guint periods,
    SpecResampled *resampled)
{
  const SpecTaps taps = spec_resampling_find_taps (&resampler->filter, resampled->held.end);
  const gsize input_count = count_filter_inputs (resampler, periods);
  const float *inputs = resampled->inputs;
  const gdouble *wide_inputs = NULL;
  if (resampled->wide_outputs) {
    wide_inputs = read_halved_wide (resampler, kernel, taps.first, input_count + 1, resampled);
    kernel->take_differences (
        wide_inputs, input_count, resampler->widening.scale, resampled->inputs);
  } else {
    inputs = read_halved (resampler, kernel, taps.first, input_count, resampled);
  }

  const gsize held = resampled->held.end - resampled->held.start;
  const gsize count = (gsize) periods * resampler->period_outputs;
  float *outputs = resampled->outputs + held;
  if (resampler->is_polyphase)
    kernel->multiply_periods (&resampler->polyphase, inputs, periods, outputs);
  else
    kernel->interpolate (
        &resampler->filter, &resampler->cubics, inputs, taps.phase, periods, outputs);
  if (wide_inputs)
    widen (&resampler->widening, wide_inputs, taps.phase, outputs, count,
        resampled->wide_outputs + held);
  resampled->held.end += (gint64) count;
}

/* Those that frames are cut from. */
static void *
get_outputs (const SpecResampled *resampled)
{
  return resampled->wide_outputs ? (void *) resampled->wide_outputs : (void *) resampled->outputs;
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
  guint8 *outputs = get_outputs (resampled);
  const gsize size = spec_format_bytes (resampler->plan->frame_input.format);
  memmove (outputs, outputs + (start - held->start) * size, (held->end - start) * size);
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
  result.samples = get_outputs (resampled);
  result.first_sample = held->start;
  result.sample_count = needed.start < needed.end ? held->end - held->start : 0;
  result.plane_stride = result.signals.sample_stride = 0;
  result.signals.stride = 0;
  return result;
}
