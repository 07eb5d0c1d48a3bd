/* Walks a region tile by tile, a channel's frames in order and then the next channel's. */
#include "engine/cpu/state.h"

typedef struct {
  const SpecCpuBackend *cpu;
  const SpecScratch *scratch;
  SpecCpuRegion region;
  guint next_frame;
  guint next_channel;

  SpecTile tile;
  guint frames[SPEC_CPU_MAX_LANES];
  guint channels[SPEC_CPU_MAX_LANES];
} Walk;

static Walk
start_walk (const SpecCpuBackend *cpu, SpecCpuRegion region, const SpecScratch *scratch)
{
  return (Walk){cpu, scratch, region, region.first_frame, region.first_channel,
      .tile = {.points = scratch->points, .bins = scratch->bins, .bands = scratch->bands}};
}

static float *
output_row (const SpecPlan *plan, const SpecCpuRegion *region, guint frame, guint channel)
{
  const SpecShape *shape = spec_job_output_shape (plan, region->partial);
  return (float *) ((guint8 *) region->segment->output +
      ((gsize) frame * shape->channels + channel) * spec_shape_channel_bytes (shape));
}

/* Whether a tile's rows can go straight to the output, because at most a log is left to do. */
static gboolean
writes_in_place (const SpecTransform *transform)
{
  const SpecStage *next = transform->last_fused + 1;
  const SpecStage *end = spec_plan_stages_end (transform->plan);
  return next == end || (next + 1 == end && next->kind == SPEC_STAGE_LOG);
}

/* The segment that the next `frames` frames are cut from, once their samples are resampled. */
static SpecSegment
resample_stretch (const Walk *walk, guint component, guint frames)
{
  const SpecCpuBackend *cpu = walk->cpu;
  const SpecPlan *plan = cpu->transform.plan;
  const SpecSegment *segment = walk->region.segment;
  const gboolean skips_samples = (guint) plan->settings.hop_size > 2 * plan->span;
  const guint wanted =
      skips_samples ? frames : walk->region.first_frame + walk->region.frames - walk->next_frame;
  return spec_cpu_resample (&cpu->resampler, cpu->kernels[0], segment,
      walk->next_channel * spec_plan_components (plan) + component,
      spec_segment_resampled_range (plan, segment, walk->next_frame, frames),
      spec_segment_resampled_range (plan, segment, walk->next_frame, wanted).end,
      walk->scratch->resampled[component]);
}

/* Adds as many of one channel's frames as can be decoded as a single stretch of samples. */
static void
add_stretch (Walk *walk)
{
  const SpecPlan *plan = walk->cpu->transform.plan;
  const SpecSegment *segment = walk->region.segment;
  const gsize hop = plan->settings.hop_size;
  const gsize window = plan->settings.window_size;
  const guint end_frame = walk->region.first_frame + walk->region.frames;
  SpecTile *tile = &walk->tile;

  const guint room = hop <= window ? walk->cpu->kernels[0]->lanes - tile->count : 1;
  const guint frames = MIN (room, end_frame - walk->next_frame);
  const gint64 start =
      spec_segment_window_start (plan, segment) + (gint64) (walk->next_frame * hop);
  const guint components = spec_plan_components (plan);
  for (guint component = 0; component < components; component++) {
    const SpecSegment source =
        plan->resampling ? resample_stretch (walk, component, frames) : *segment;
    const float *samples = spec_cpu_decode (plan, &source,
        walk->next_channel * components + component, start, (frames - 1) * hop + window,
        tile->bins + (component * walk->cpu->kernels[0]->lanes + tile->count) * window);
    for (guint i = 0; i < frames; i++)
      tile->frames[component][tile->count + i] = samples + i * hop;
  }

  const gsize values = spec_shape_values (&walk->cpu->transform.last_fused->output);
  const gboolean in_place = writes_in_place (&walk->cpu->transform);
  for (guint i = 0; i < frames; i++) {
    const guint lane = tile->count++;
    walk->frames[lane] = walk->next_frame++;
    walk->channels[lane] = walk->next_channel;
    tile->rows[lane] = in_place
        ? output_row (plan, &walk->region, walk->frames[lane], walk->next_channel)
        : tile->points + lane * values;
  }
  if (walk->next_frame == end_frame) {
    walk->next_frame = walk->region.first_frame;
    walk->next_channel++;
  }
}

/* The samples that the next tile will likely add, and this tile's output, where each is one piece.
 */
static SpecCpuPrefetch
plan_prefetch (const Walk *walk)
{
  const SpecPlan *plan = walk->cpu->transform.plan;
  const SpecSegment *segment = walk->region.segment;
  const SpecTile *tile = &walk->tile;
  const guint last = tile->count - 1;
  const gint64 hop = plan->settings.hop_size;
  SpecCpuPrefetch prefetch = {0};

  if (hop <= plan->settings.window_size && !plan->resampling) {
    const gint64 start = spec_segment_window_start (plan, segment) + walk->frames[last] * hop +
        plan->settings.window_size;
    prefetch.input = spec_cpu_locate (plan, segment,
        walk->channels[last] * spec_plan_components (plan), start, start + tile->count * hop);
  }
  if (writes_in_place (&walk->cpu->transform) && plan->output.channels == 1) {
    prefetch.output = (SpecByteRange){(const guint8 *) tile->rows[0],
        (const guint8 *) (tile->rows[last] + spec_shape_values (&plan->output))};
  }
  return prefetch;
}

static const SpecCpuKernel *
find_narrowest_kernel (SpecCpuKernelFamily kernels, guint frames)
{
  while (kernels[1] && kernels[1]->lanes >= frames)
    kernels++;
  return kernels[0];
}

/* FALSE once the region is done. */
static gboolean
analyse_next_tile (Walk *walk)
{
  const SpecCpuBackend *cpu = walk->cpu;
  const guint end_channel = walk->region.first_channel + walk->region.channels;
  SpecTile *tile = &walk->tile;

  tile->count = 0;
  while (tile->count < cpu->kernels[0]->lanes && walk->next_channel < end_channel)
    add_stretch (walk);
  if (tile->count == 0)
    return FALSE;

  const SpecCpuKernel *kernel = find_narrowest_kernel (cpu->kernels, tile->count);
  for (guint lane = tile->count; lane < kernel->lanes; lane++) {
    tile->frames[0][lane] = tile->frames[0][0];
    tile->frames[1][lane] = tile->frames[1][0];
  }
  tile->prefetch = plan_prefetch (walk);
  kernel->analyse (&cpu->transform, tile);
  return TRUE;
}

void
spec_cpu_close_group (const SpecCpuBackend *cpu, const SpecCpuRegion *region, guint frame,
    guint channel, const SpecScratch *scratch)
{
  const SpecPlan *plan = cpu->transform.plan;
  const guint group = spec_segment_group (plan, region->segment, region->partial);
  const guint index = frame / group;
  spec_cpu_finish_average (cpu->kernels, plan, spec_job_stages_end (plan, region->partial),
      scratch->totals, MIN (group, region->segment->frames - index * group), &scratch->stages,
      output_row (plan, region, index, channel));
}

static void
accumulate_lane (const Walk *walk, guint lane)
{
  const SpecCpuBackend *cpu = walk->cpu;
  const SpecPlan *plan = cpu->transform.plan;
  const float *row = spec_cpu_run_row_stages (cpu->kernels, plan, cpu->transform.last_fused + 1,
      plan->average, walk->tile.rows[lane], &walk->scratch->stages, NULL);
  cpu->kernels[0]->accumulate (plan->average, row, walk->scratch->totals);
}

void
spec_cpu_accumulate (const SpecCpuBackend *cpu, SpecCpuRegion region, const SpecScratch *scratch)
{
  Walk walk = start_walk (cpu, region, scratch);
  while (analyse_next_tile (&walk)) {
    for (guint lane = 0; lane < walk.tile.count; lane++)
      accumulate_lane (&walk, lane);
  }
}

static void
finish_lane (const Walk *walk, guint lane)
{
  const SpecCpuBackend *cpu = walk->cpu;
  const SpecPlan *plan = cpu->transform.plan;
  const SpecCpuRegion *region = &walk->region;
  const guint frame = walk->frames[lane];
  const guint channel = walk->channels[lane];

  if (!plan->average) {
    spec_cpu_run_row_stages (cpu->kernels, plan, cpu->transform.last_fused + 1,
        spec_plan_stages_end (plan), walk->tile.rows[lane], &walk->scratch->stages,
        output_row (plan, region, frame, channel));
    return;
  }
  accumulate_lane (walk, lane);
  if (frame + 1 == region->segment->frames ||
      (frame + 1) % spec_segment_group (plan, region->segment, region->partial) == 0)
    spec_cpu_close_group (cpu, region, frame, channel, walk->scratch);
}

void
spec_cpu_compute (const SpecCpuBackend *cpu, SpecCpuRegion region, const SpecScratch *scratch)
{
  Walk walk = start_walk (cpu, region, scratch);
  while (analyse_next_tile (&walk)) {
    for (guint lane = 0; lane < walk.tile.count; lane++)
      finish_lane (&walk, lane);
  }
}
