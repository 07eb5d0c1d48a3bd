/* Walks a region tile by tile, a channel's frames in order and then the next channel's. */
#include "engine/cpu/decode.h"
#include "engine/cpu/state.h"

typedef struct {
  const SpecCpuBackend *cpu;
  const SpecJob *job;
  const SpecScratch *scratch;
  SpecCpuRegion region;
  guint next_frame;
  guint next_channel;

  SpecTile tile;
  guint frames[SPEC_CPU_MAX_LANES];
  guint channels[SPEC_CPU_MAX_LANES];
} Walk;

static Walk
start_walk (
    const SpecCpuBackend *cpu, const SpecJob *job, SpecCpuRegion region, const SpecScratch *scratch)
{
  return (Walk){cpu, job, scratch, region, region.first_frame, region.first_channel,
      .tile = {.points = scratch->points, .bins = scratch->bins, .bands = scratch->bands}};
}

static float *
output_row (const SpecPlan *plan, const SpecJob *job, guint row, guint channel)
{
  const gsize values = job->partial ? plan->linear_values : plan->output_values;
  return job->output + ((gsize) row * plan->output_channels + channel) * values;
}

/* Whether a frame's row can be finished where it stands in the output. */
static gboolean
writes_in_place (const SpecPlan *plan, const SpecJob *job)
{
  return !job->partial && plan->settings.average == 1 && !plan->dct;
}

/* Adds as many of one channel's frames as can be decoded as a single stretch of samples. */
static void
add_stretch (Walk *walk)
{
  const SpecPlan *plan = walk->cpu->transform.plan;
  const gsize hop = plan->settings.hop_size;
  const gsize window = plan->settings.window_size;
  const guint end_frame = walk->region.first_frame + walk->region.frames;
  SpecTile *tile = &walk->tile;

  const guint room = hop <= window ? walk->cpu->kernels[0]->lanes - tile->count : 1;
  const guint frames = MIN (room, end_frame - walk->next_frame);
  const gint64 start = spec_job_window_start (plan, walk->job) + (gint64) (walk->next_frame * hop);
  const float *samples = spec_cpu_decode (plan, walk->job, walk->next_channel, start,
      (frames - 1) * hop + window, tile->bins + tile->count * window);

  const gboolean in_place = writes_in_place (plan, walk->job);
  for (guint i = 0; i < frames; i++) {
    const guint lane = tile->count++;
    walk->frames[lane] = walk->next_frame++;
    walk->channels[lane] = walk->next_channel;
    tile->frames[lane] = samples + i * hop;
    tile->rows[lane] = in_place
        ? output_row (plan, walk->job, walk->frames[lane], walk->next_channel)
        : tile->points + (gsize) lane * plan->linear_values;
  }
  if (walk->next_frame == end_frame) {
    walk->next_frame = walk->region.first_frame;
    walk->next_channel++;
  }
}

/* The samples that the next tile will likely add, and this tile's output, where each is one piece.
 */
static SpecPrefetch
plan_prefetch (const Walk *walk)
{
  const SpecPlan *plan = walk->cpu->transform.plan;
  const SpecTile *tile = &walk->tile;
  const guint last = tile->count - 1;
  const gint64 hop = plan->settings.hop_size;
  SpecPrefetch prefetch = {0};

  if (hop <= plan->settings.window_size) {
    const gint64 start = spec_job_window_start (plan, walk->job) + walk->frames[last] * hop +
        plan->settings.window_size;
    prefetch.input =
        spec_cpu_locate (plan, walk->job, walk->channels[last], start, start + tile->count * hop);
  }
  if (writes_in_place (plan, walk->job) && plan->output_channels == 1) {
    prefetch.output = (SpecByteRange){
        (const guint8 *) tile->rows[0], (const guint8 *) (tile->rows[last] + plan->output_values)};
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
  for (guint lane = tile->count; lane < kernel->lanes; lane++)
    tile->frames[lane] = tile->frames[0];
  tile->prefetch = plan_prefetch (walk);
  kernel->analyse (&cpu->transform, tile);
  return TRUE;
}

void
spec_cpu_close_group (const SpecCpuBackend *cpu, const SpecJob *job, guint frame, guint channel,
    const SpecScratch *scratch)
{
  const SpecPlan *plan = cpu->transform.plan;
  const guint group = spec_job_group (plan, job);
  const guint row = frame / group;
  const guint frames = MIN (group, job->frames - row * group);
  const gdouble scale = plan->settings.average_mode == SPEC_AVERAGE_MEAN ? 1.0 / frames : 1;
  float *output = output_row (plan, job, row, channel);
  float *average = job->partial ? output : scratch->average;

  for (gsize i = 0; i < plan->linear_values; i++) {
    average[i] = (float) (scratch->totals[i] * scale);
    scratch->totals[i] = 0;
  }
  if (!job->partial)
    cpu->kernels[0]->finish (&cpu->transform, average, output);
}

void
spec_cpu_accumulate (
    const SpecCpuBackend *cpu, const SpecJob *job, SpecCpuRegion region, const SpecScratch *scratch)
{
  Walk walk = start_walk (cpu, job, region, scratch);
  while (analyse_next_tile (&walk)) {
    for (guint lane = 0; lane < walk.tile.count; lane++)
      cpu->kernels[0]->accumulate (cpu->transform.plan, walk.tile.rows[lane], scratch->totals);
  }
}

static void
use_row (const Walk *walk, guint lane)
{
  const SpecCpuBackend *cpu = walk->cpu;
  const SpecPlan *plan = cpu->transform.plan;
  const SpecJob *job = walk->job;
  const guint frame = walk->frames[lane];
  const guint channel = walk->channels[lane];
  float *row = walk->tile.rows[lane];

  if (!job->partial && plan->settings.average == 1) {
    cpu->kernels[0]->finish (&cpu->transform, row, output_row (plan, job, frame, channel));
    return;
  }
  cpu->kernels[0]->accumulate (plan, row, walk->scratch->totals);
  if (frame + 1 == job->frames || (frame + 1) % spec_job_group (plan, job) == 0)
    spec_cpu_close_group (cpu, job, frame, channel, walk->scratch);
}

void
spec_cpu_compute (
    const SpecCpuBackend *cpu, const SpecJob *job, SpecCpuRegion region, const SpecScratch *scratch)
{
  Walk walk = start_walk (cpu, job, region, scratch);
  while (analyse_next_tile (&walk)) {
    for (guint lane = 0; lane < walk.tile.count; lane++)
      use_row (&walk, lane);
  }
}
