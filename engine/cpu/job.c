/* Runs a job: cuts it into regions, shares those among threads, and takes each through the kernel.
 */
#include "engine/base/workers.h"
#include "engine/cpu/float-mode.h"
#include "engine/cpu/kernel.h"
#include "engine/cpu/state.h"

/* A rectangle of a segment's frames and output channels. Channels are numbered through all its
 * signals: with two channels a signal, channel 2 is the second signal's first. Pairs need all of a
 * signal's channels at once, so for a job of pairs the numbers count whole signals. */
typedef struct {
  const SpecSegment *segment;
  gboolean partial;  /* as its job is */
  guint first_frame; /* from the segment's first */
  guint frames;
  guint first_channel;
  guint channels;
  gsize signal_stride; /* of the output, in bytes */
} Region;

/* Goes through a region tile by tile: a channel's frames in order, and then the next channel's. */
typedef struct {
  const SpecCpuBackend *cpu;
  const SpecScratch *scratch;
  Region region;
  guint next_frame;
  guint next_channel;

  SpecTile tile;
  guint frames[SPEC_CPU_MAX_LANES];
  guint channels[SPEC_CPU_MAX_LANES];
} Walk;

static Walk
start_walk (const SpecCpuBackend *cpu, Region region, const SpecScratch *scratch)
{
  return (Walk){cpu, scratch, region, region.first_frame, region.first_channel,
      .tile = {.points = scratch->points,
          .bins = scratch->bins,
          .bands = scratch->bands,
          .work = scratch->work}};
}

/* How many of a region's channels each signal has. */
static guint
count_signal_channels (const SpecPlan *plan)
{
  return plan->products ? 1 : plan->output.channels;
}

static float *
output_row (const SpecPlan *plan, const Region *region, guint frame, guint channel)
{
  const SpecShape *shape = spec_job_output_shape (plan, region->partial);
  const guint channels = count_signal_channels (plan);
  const guint signal = channels == 1 ? channel : channel / channels;
  const gsize row = (gsize) frame * shape->channels + (channel - signal * channels);
  return (float *) ((guint8 *) region->segment->output + signal * region->signal_stride +
      row * spec_shape_channel_bytes (shape));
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

/* Where a lane's spectrum waits for those of the other channels. */
static float *
find_spectrum (const Walk *walk, guint lane)
{
  const SpecPlan *plan = walk->cpu->transform.plan;
  return walk->scratch->spectra +
      (walk->frames[lane] - walk->region.first_frame) * spec_cpu_spectra_pitch (plan) +
      (walk->channels[lane] - walk->region.first_channel) * spec_cpu_spectrum_pitch (plan);
}

/* Points the tile's next lanes at one component of the `frames` frames from position `start`. */
static void
decode_frames (Walk *walk, const SpecSegment *source, guint component, gint64 start, guint frames,
    gdouble baseline)
{
  const SpecPlan *plan = walk->cpu->transform.plan;
  const SpecCpuKernel *kernel = walk->cpu->kernels[0];
  const gsize hop = plan->settings.hop_size;
  const gsize window = plan->settings.window_size;
  const guint channel = walk->next_channel * spec_plan_components (plan) + component;
  SpecTile *tile = &walk->tile;
  const float **lanes = &tile->frames[component][tile->count];
  float *room = tile->bins + (component * kernel->lanes + tile->count) * window;

  if (!walk->scratch->wide_window) {
    const float *samples =
        spec_cpu_decode (plan, source, channel, start, (frames - 1) * hop + window, baseline, room);
    for (guint i = 0; i < frames; i++)
      lanes[i] = samples + i * hop;
    return;
  }
  for (guint i = 0; i < frames; i++, start += (gint64) hop, room += window) {
    const gdouble *samples =
        spec_cpu_decode_wide (plan, source, channel, start, window, walk->scratch->wide_window);
    kernel->narrow_without_line (
        &plan->frame->frame.trend, samples, (gint) window, spec_plan_decode_scale (plan), room);
    lanes[i] = room;
  }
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
  guint frames = MIN (room, end_frame - walk->next_frame);
  const gint64 start =
      spec_segment_window_start (plan, segment) + (gint64) (walk->next_frame * hop);
  const guint components = spec_plan_components (plan);
  g_assert (components <= G_N_ELEMENTS (tile->frames));
  gdouble baselines[2] = {0};
  SpecSegment resampled[2];
  const SpecSegment *sources[2] = {segment, segment};
  for (guint i = 0; plan->resampling && i < components; i++) {
    resampled[i] = resample_stretch (walk, i, frames);
    sources[i] = &resampled[i];
  }
  const gboolean probes =
      plan->frame->frame.subtracts_baseline && !plan->frame->frame.removes_trend;
  for (guint i = 0; probes && i < components; i++)
    frames = spec_cpu_find_baseline (
        plan, sources[i], walk->next_channel * components + i, start, frames, &baselines[i]);
  for (guint i = 0; i < components; i++)
    decode_frames (walk, sources[i], i, start, frames, baselines[i]);

  const gsize values = spec_shape_values (&walk->cpu->transform.last_fused->output);
  const gboolean in_place = writes_in_place (&walk->cpu->transform);
  for (guint i = 0; i < frames; i++) {
    const guint lane = tile->count++;
    walk->frames[lane] = walk->next_frame++;
    walk->channels[lane] = walk->next_channel;
    if (in_place)
      tile->rows[lane] = output_row (plan, &walk->region, walk->frames[lane], walk->next_channel);
    else
      tile->rows[lane] = plan->products ? find_spectrum (walk, lane) : tile->points + lane * values;
  }
  if (walk->next_frame == end_frame) {
    walk->next_frame = walk->region.first_frame;
    walk->next_channel++;
  }
}

/* A prefetch waits while the processor looks its page up, so a tile's pages are all looked up at
 * once. That saves about 6% on samples that are not in the cache. */
#define PAGE_BYTES ((gsize) 4096)
#define MOST_PAGES_AT_ONCE 64

static void
look_up_pages (SpecByteRange range)
{
  const gsize pages = MIN (spec_divide_up (range.end - range.next, PAGE_BYTES), MOST_PAGES_AT_ONCE);
  for (gsize page = 1; page <= pages; page++)
    __builtin_prefetch (range.next + page * PAGE_BYTES - 1, 0, 2);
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
  if (writes_in_place (&walk->cpu->transform) && plan->output.channels == 1 &&
      !segment->signals.output_stride) {
    prefetch.output = (SpecByteRange){(const guint8 *) tile->rows[0],
        (const guint8 *) (tile->rows[last] + spec_shape_values (&plan->output))};
  }
  return prefetch;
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

  const SpecCpuKernel *kernel = spec_cpu_choose_kernel (cpu, tile->count);
  for (guint lane = tile->count; lane < kernel->lanes; lane++) {
    tile->frames[0][lane] = tile->frames[0][0];
    tile->frames[1][lane] = tile->frames[1][0];
  }
  tile->prefetch = plan_prefetch (walk);
  look_up_pages (tile->prefetch.input);
  if (spec_transform_is_lengthwise (&cpu->transform))
    cpu->widest_kernel->analyse_lengthwise (&cpu->transform, tile);
  else
    kernel->analyse (&cpu->transform, tile);
  return TRUE;
}

/* Writes the output row of the group that holds `frame` from the totals, and resets them. */
static void
close_group (const SpecCpuBackend *cpu, const Region *region, guint frame, guint channel,
    const SpecScratch *scratch)
{
  const SpecPlan *plan = cpu->transform.plan;
  const guint group = spec_segment_group (plan, region->segment, region->partial);
  const guint index = frame / group;
  const guint frames = MIN (group, region->segment->frames - index * group);
  spec_cpu_finish_average (cpu->kernels, plan, spec_job_stages_end (plan, region->partial),
      scratch->totals, spec_trim_weigh (region->segment->trim, frames), &scratch->stages,
      output_row (plan, region, index, channel));
}

static gdouble
weigh_frame (const SpecSegment *segment, guint frame)
{
  const SpecFrameRange all = {0, segment->frames}, one = {frame, frame + 1};
  return spec_trim_weigh (spec_trim_cut (segment->trim, all, one), 1);
}

static void
accumulate_lane (const Walk *walk, guint lane)
{
  const SpecCpuBackend *cpu = walk->cpu;
  const SpecPlan *plan = cpu->transform.plan;
  const float *row = spec_cpu_run_row_stages (cpu->kernels, plan, cpu->transform.last_fused + 1,
      plan->average, walk->tile.rows[lane], &walk->scratch->stages, NULL);
  cpu->kernels[0]->accumulate (plan->average->average.takes_maximum, row,
      spec_shape_values (&plan->average->input),
      weigh_frame (walk->region.segment, walk->frames[lane]), walk->scratch->totals);
}

/* Takes `count` frames of one group into the totals, from the scratch's frame `first` on, which is
 * the segment's `frame`. A frame that another row shares goes alone, since it weighs less. */
static void
accumulate_products (const SpecCpuBackend *cpu, const SpecScratch *scratch,
    const SpecSegment *segment, guint frame, guint first, guint count)
{
  for (guint done = 0, taken; done < count; done += taken) {
    const gdouble weight = weigh_frame (segment, frame + done);
    taken = weight < 1 ? 1 : count - done - (weigh_frame (segment, frame + count - 1) < 1);
    spec_cpu_accumulate_products (cpu, scratch, first + done, taken, weight);
  }
}

/* Puts the spectra of some of a signal's frames into the scratch. */
static void
analyse_all_channels (const SpecCpuBackend *cpu, Region region, guint signal, guint first_frame,
    guint frames, const SpecScratch *scratch)
{
  region.first_frame = first_frame;
  region.frames = frames;
  region.channels = spec_plan_transformed_channels (cpu->transform.plan);
  region.first_channel = signal * region.channels;
  Walk walk = start_walk (cpu, region, scratch);
  while (analyse_next_tile (&walk))
    continue;
}

/* The scratch takes several short groups at a time, or a piece of a long one. The pieces count from
 * their group's start, so that its bits do not depend on its place in the job. */
static void
compute_pairs (const SpecCpuBackend *cpu, const Region *region, guint signal,
    gboolean closes_groups, const SpecScratch *scratch)
{
  const SpecPlan *plan = cpu->transform.plan;
  const guint group = spec_segment_group (plan, region->segment, region->partial);
  const guint room = spec_cpu_count_paired_frames (plan);
  const guint end = region->first_frame + region->frames;
  for (guint first = region->first_frame, held; first < end; first += held) {
    held =
        MIN (group < room ? room - room % group : MIN (room, group - first % group), end - first);
    analyse_all_channels (cpu, *region, signal, first, held, scratch);
    for (guint done = 0; done < held && !plan->average; done++)
      spec_cpu_finish_products (
          cpu, scratch, done, output_row (plan, region, first + done, signal));
    for (guint done = 0; done < held && plan->average; done += group) {
      const guint frames = MIN (group, held - done), next = first + done + frames;
      accumulate_products (cpu, scratch, region->segment, first + done, done, frames);
      if (closes_groups && (next == region->segment->frames || next % group == 0))
        close_group (cpu, region, next - 1, signal, scratch);
    }
  }
}

/* Takes a region within one group and channel into the scratch's totals, and writes nothing. */
static void
accumulate_region (const SpecCpuBackend *cpu, Region region, const SpecScratch *scratch)
{
  if (cpu->transform.plan->products) {
    compute_pairs (cpu, &region, region.first_channel, FALSE, scratch);
    return;
  }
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
  const Region *region = &walk->region;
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
    close_group (cpu, region, frame, channel, walk->scratch);
}

/* Writes the output of a region made of whole groups. */
static void
compute_region (const SpecCpuBackend *cpu, Region region, const SpecScratch *scratch)
{
  if (cpu->transform.plan->products) {
    for (guint i = 0; i < region.channels; i++)
      compute_pairs (cpu, &region, region.first_channel + i, TRUE, scratch);
    return;
  }
  Walk walk = start_walk (cpu, region, scratch);
  while (analyse_next_tile (&walk)) {
    for (guint lane = 0; lane < walk.tile.count; lane++)
      finish_lane (&walk, lane);
  }
}

/* In FFT points: about 50 us of work. A thread is woken only for several tasks. */
#define TASK_POINTS 32768
#define MIN_TASKS_A_THREAD 3

/* The resampler adds up about this many products in the time that the FFT takes for a point. */
#define PRODUCTS_A_POINT 64

/* Short groups leave a task's last tile part empty, which costs little among this many. */
#define MIN_TILES_OF_GROUPS 8

/* A region, cut into tasks. */
typedef struct {
  Region whole;
  guint task_frames;
  guint task_channels;
  guint columns;
  guint tasks;
} Grid;

/* What the threads work through together. */
typedef struct {
  const SpecCpuBackend *cpu;
  void (*work) (const SpecCpuBackend *, Region, const SpecScratch *);
  const Grid *grids;
} Work;

static Grid
make_grid (Region whole, guint task_frames, guint task_channels)
{
  const guint columns = spec_divide_up (whole.channels, task_channels);
  return (Grid){whole, task_frames, task_channels, columns,
      spec_divide_up (whole.frames, task_frames) * columns};
}

static void
run_task (gpointer data, guint task, guint worker)
{
  const Work *work = data;
  const Grid *grid = work->grids;
  for (; task >= grid->tasks; grid++)
    task -= grid->tasks;

  const guint frame = task / grid->columns * grid->task_frames;
  const guint channel = task % grid->columns * grid->task_channels;
  Region region = grid->whole;
  region.first_frame += frame;
  region.frames = MIN (grid->task_frames, region.frames - frame);
  region.first_channel += channel;
  region.channels = MIN (grid->task_channels, region.channels - channel);

  const guint64 mode = spec_flush_denormals ();
  work->work (work->cpu, region, &work->cpu->scratch[worker]);
  spec_set_float_mode (mode);
}

static void
merge_totals (const SpecCpuBackend *cpu, guint threads)
{
  const SpecStage *stage = cpu->transform.plan->average;
  const gsize count = spec_cpu_count_totals (cpu->transform.plan);
  gdouble *merged = cpu->scratch[0].totals;
  for (guint worker = 1; worker < threads; worker++) {
    gdouble *totals = cpu->scratch[worker].totals;
    for (gsize i = 0; i < count; i++)
      merged[i] = spec_average_add (stage->average.takes_maximum, merged[i], totals[i]);
    spec_average_reset (stage->average.takes_maximum, totals, count);
  }
}

/* For a few long groups: all the threads work on each in turn. */
static void
run_groups_together (
    const SpecCpuBackend *cpu, const Region *whole, guint task_frames, guint threads)
{
  const guint group = spec_segment_group (cpu->transform.plan, whole->segment, whole->partial);
  for (guint frame = 0; frame < whole->frames; frame += group) {
    for (guint channel = 0; channel < whole->channels; channel++) {
      const Region region = {whole->segment, whole->partial, frame,
          MIN (group, whole->frames - frame), channel, 1, whole->signal_stride};
      const Grid grid = make_grid (region, task_frames, 1);
      spec_workers_run (run_task, &(Work){cpu, accumulate_region, &grid}, grid.tasks, threads);
      merge_totals (cpu, threads);
      close_group (cpu, whole, frame, channel, &cpu->scratch[0]);
    }
  }
}

guint
spec_cpu_count_useful_threads (const SpecCpuBackend *cpu, guint64 frames)
{
  const SpecTransform *transform = &cpu->transform;
  const SpecPlan *plan = transform->plan;
  const guint64 products = spec_cpu_resampler_count_products (&cpu->resampler);
  const guint64 points = frames * spec_plan_transformed_channels (plan) *
      (spec_transform_count_fft_points (transform) + products / PRODUCTS_A_POINT);
  return CLAMP (points / TASK_POINTS / MIN_TASKS_A_THREAD, 1, G_MAXUINT);
}

void
spec_cpu_run_job (const SpecBackend *backend, const SpecJob *job)
{
  const SpecCpuBackend *cpu = (const SpecCpuBackend *) backend;
  const SpecPlan *plan = cpu->transform.plan;
  const guint lanes = cpu->kernels[0]->lanes;
  const guint threads =
      MIN (spec_cpu_count_useful_threads (cpu, spec_job_frames (job)), cpu->workers);
  const guint unit = plan->products ? spec_cpu_count_paired_frames (plan) : lanes;
  const guint busy_frames =
      spec_divide_up (TASK_POINTS, spec_transform_count_fft_points (&cpu->transform) * unit) * unit;

  /* This job's segments may have the addresses of the last one's. */
  for (guint worker = 0; plan->resampling && worker < cpu->workers; worker++)
    for (guint i = 0; i < spec_plan_components (plan); i++)
      cpu->scratch[worker].resampled[i]->segment = NULL;

  Grid grids[SPEC_MAX_SEGMENTS];
  guint tasks = 0, longest_group = 0;
  for (guint i = 0; i < job->segment_count; i++) {
    const SpecSegment *segment = &job->segments[i];
    const guint group = spec_segment_group (plan, segment, job->partial);
    const guint least_frames =
        group > 1 ? MAX (busy_frames, MIN_TILES_OF_GROUPS * lanes) : busy_frames;
    const Region whole = {segment, job->partial, 0, segment->frames, 0,
        count_signal_channels (plan) * spec_signals_count (&segment->signals),
        spec_segment_output_stride (plan, segment, job->partial)};
    grids[i] = make_grid (
        whole, spec_round_up (least_frames, group), spec_divide_up (least_frames, segment->frames));
    tasks += grids[i].tasks;
    longest_group = MAX (longest_group, group);
  }

  const guint64 mode = spec_flush_denormals ();
  if (tasks < 2 * threads && threads > 1 && longest_group / busy_frames > tasks) {
    for (guint i = 0; i < job->segment_count; i++)
      run_groups_together (cpu, &grids[i].whole, busy_frames, threads);
  } else {
    spec_workers_run (run_task, &(Work){cpu, compute_region, grids}, tasks, threads);
  }
  spec_set_float_mode (mode);
}
