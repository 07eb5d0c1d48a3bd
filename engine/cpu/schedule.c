/* Cuts a job into regions and shares them among threads. */
#include <glib.h>

#include "engine/base/workers.h"
#include "engine/cpu/kernel.h"
#include "engine/cpu/state.h"

/* Arithmetic on denormals is a hundred times slower on many processors, and a fading signal is full
 * of them. The mode belongs to the thread, which may be the application's, so it is put back. */

#ifdef __x86_64__
#include <pmmintrin.h>
#endif

static inline void
spec_float_mode_set (guint64 mode)
{
#if defined(__x86_64__)
  _mm_setcsr (mode);
#elif defined(__aarch64__)
  __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
#endif
}

/* Denormals count as zero, results round to nearest and nothing traps. Returns the old mode. */
static inline guint64
spec_float_mode_flush_denormals (void)
{
  guint64 before = 0;
#if defined(__x86_64__)
  before = _mm_getcsr ();
  spec_float_mode_set (_MM_MASK_MASK | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
#elif defined(__aarch64__)
  const guint64 flush_to_zero = 1 << 24;
  __asm__ volatile("mrs %0, fpcr" : "=r"(before));
  spec_float_mode_set (flush_to_zero);
#endif
  return before;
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
  SpecCpuRegion whole;
  guint task_frames;
  guint task_channels;
  guint columns;
  guint tasks;
} Grid;

/* What the threads work through together. */
typedef struct {
  const SpecCpuBackend *cpu;
  void (*work) (const SpecCpuBackend *, SpecCpuRegion, const SpecScratch *);
  const Grid *grids;
} Work;

static Grid
make_grid (SpecCpuRegion whole, guint task_frames, guint task_channels)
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
  SpecCpuRegion region = grid->whole;
  region.first_frame += frame;
  region.frames = MIN (grid->task_frames, region.frames - frame);
  region.first_channel += channel;
  region.channels = MIN (grid->task_channels, region.channels - channel);

  const guint64 mode = spec_float_mode_flush_denormals ();
  work->work (work->cpu, region, &work->cpu->scratch[worker]);
  spec_float_mode_set (mode);
}

static void
merge_totals (const SpecCpuBackend *cpu, guint threads)
{
  const SpecStage *stage = cpu->transform.plan->average;
  const gsize count = spec_shape_values (&stage->input);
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
    const SpecCpuBackend *cpu, const SpecCpuRegion *whole, guint task_frames, guint threads)
{
  const guint group = spec_segment_group (cpu->transform.plan, whole->segment, whole->partial);
  for (guint frame = 0; frame < whole->frames; frame += group) {
    for (guint channel = 0; channel < whole->channels; channel++) {
      const SpecCpuRegion region = {
          whole->segment, whole->partial, frame, MIN (group, whole->frames - frame), channel, 1};
      const Grid grid = make_grid (region, task_frames, 1);
      spec_workers_run (run_task, &(Work){cpu, spec_cpu_accumulate, &grid}, grid.tasks, threads);
      merge_totals (cpu, threads);
      spec_cpu_close_group (cpu, whole, frame, channel, &cpu->scratch[0]);
    }
  }
}

guint
spec_cpu_count_useful_threads (const SpecCpuBackend *cpu, guint64 frames)
{
  const SpecTransform *transform = &cpu->transform;
  const SpecPlan *plan = transform->plan;
  const guint64 products = spec_cpu_resampler_count_products (&cpu->resampler);
  const guint64 points =
      frames * plan->output.channels * (transform->fft.size + products / PRODUCTS_A_POINT);
  return CLAMP (points / TASK_POINTS / MIN_TASKS_A_THREAD, 1, G_MAXUINT);
}

void
spec_cpu_run_job (const SpecCpuBackend *cpu, const SpecJob *job)
{
  const SpecPlan *plan = cpu->transform.plan;
  const guint lanes = cpu->kernels[0]->lanes;
  const guint threads =
      MIN (spec_cpu_count_useful_threads (cpu, spec_job_frames (job)), cpu->workers);
  const guint busy_frames =
      spec_divide_up (TASK_POINTS, (gsize) cpu->transform.fft.size * lanes) * lanes;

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
    grids[i] = make_grid (
        (SpecCpuRegion){segment, job->partial, 0, segment->frames, 0, plan->output.channels},
        spec_round_up (least_frames, group), spec_divide_up (least_frames, segment->frames));
    tasks += grids[i].tasks;
    longest_group = MAX (longest_group, group);
  }

  const guint64 mode = spec_float_mode_flush_denormals ();
  if (tasks < 2 * threads && threads > 1 && longest_group / busy_frames > tasks) {
    for (guint i = 0; i < job->segment_count; i++)
      run_groups_together (cpu, &grids[i].whole, busy_frames, threads);
  } else {
    spec_workers_run (run_task, &(Work){cpu, spec_cpu_compute, grids}, tasks, threads);
  }
  spec_float_mode_set (mode);
}
