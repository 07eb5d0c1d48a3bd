/* Cuts a job into regions and shares them among threads. */
#include "engine/base/workers.h"
#include "engine/cpu/denormals.h"
#include "engine/cpu/state.h"

/* In FFT points: about 50 us of work. A thread is woken only for several tasks. */
#define TASK_POINTS 32768
#define MIN_TASKS_A_THREAD 3

/* Short groups leave a task's last tile part empty, which costs little among this many. */
#define MIN_TILES_OF_GROUPS 8

typedef struct {
  const SpecCpuBackend *cpu;
  const SpecJob *job;
  SpecCpuRegion whole;
  guint task_frames;
  guint task_channels;
  void (*work) (const SpecCpuBackend *, const SpecJob *, SpecCpuRegion, const SpecScratch *);
} Grid;

static guint
divide_up (guint count, guint size)
{
  return (count - 1) / size + 1;
}

static guint
count_columns (const Grid *grid)
{
  return divide_up (grid->whole.channels, grid->task_channels);
}

static guint
count_tasks (const Grid *grid)
{
  return divide_up (grid->whole.frames, grid->task_frames) * count_columns (grid);
}

static void
run_task (gpointer data, guint task, guint worker)
{
  const Grid *grid = data;
  const guint frame = task / count_columns (grid) * grid->task_frames;
  const guint channel = task % count_columns (grid) * grid->task_channels;
  const SpecCpuRegion region = {
      .first_frame = grid->whole.first_frame + frame,
      .frames = MIN (grid->task_frames, grid->whole.frames - frame),
      .first_channel = grid->whole.first_channel + channel,
      .channels = MIN (grid->task_channels, grid->whole.channels - channel),
  };

  const guint64 mode = spec_float_mode_flush_denormals ();
  grid->work (grid->cpu, grid->job, region, &grid->cpu->scratch[worker]);
  spec_float_mode_set (mode);
}

static void
merge_totals (const SpecCpuBackend *cpu, guint threads)
{
  const SpecPlan *plan = cpu->transform.plan;
  const gboolean mean = plan->settings.average_mode == SPEC_AVERAGE_MEAN;
  gdouble *merged = cpu->scratch[0].totals;
  for (guint worker = 1; worker < threads; worker++) {
    gdouble *totals = cpu->scratch[worker].totals;
    for (gsize i = 0; i < plan->linear_values; i++) {
      merged[i] = mean ? merged[i] + totals[i] : spec_larger_or_nan (merged[i], totals[i]);
      totals[i] = 0;
    }
  }
}

/* For a few long groups: all the threads work on each in turn. */
static void
run_groups_together (
    const SpecCpuBackend *cpu, const SpecJob *job, guint task_frames, guint threads)
{
  const SpecPlan *plan = cpu->transform.plan;
  const guint group = spec_job_group (plan, job);
  for (guint row = 0; row < spec_job_rows (plan, job); row++) {
    for (guint channel = 0; channel < plan->output_channels; channel++) {
      const guint frame = row * group;
      const SpecCpuRegion whole = {frame, MIN (group, job->frames - frame), channel, 1};
      Grid grid = {cpu, job, whole, task_frames, 1, spec_cpu_accumulate};
      spec_workers_run (run_task, &grid, count_tasks (&grid), threads);
      merge_totals (cpu, threads);
      spec_cpu_close_group (cpu, job, frame, channel, &cpu->scratch[0]);
    }
  }
}

guint
spec_cpu_count_useful_threads (const SpecCpuBackend *cpu, guint frames)
{
  const SpecTransform *transform = &cpu->transform;
  const guint64 points = (guint64) frames * transform->plan->output_channels * transform->fft.size;
  return CLAMP (points / TASK_POINTS / MIN_TASKS_A_THREAD, 1, G_MAXUINT);
}

void
spec_cpu_run_job (const SpecCpuBackend *cpu, const SpecJob *job)
{
  const SpecPlan *plan = cpu->transform.plan;
  const guint lanes = cpu->kernels[0]->lanes;
  const guint group = spec_job_group (plan, job);
  const guint threads = MIN (spec_cpu_count_useful_threads (cpu, job->frames), cpu->workers);
  const guint busy_frames = divide_up (TASK_POINTS, cpu->transform.fft.size * lanes) * lanes;
  const guint least_frames =
      group > 1 ? MAX (busy_frames, MIN_TILES_OF_GROUPS * lanes) : busy_frames;

  Grid grid = {cpu, job, {0, job->frames, 0, plan->output_channels},
      .task_frames = divide_up (least_frames, group) * group,
      .task_channels = divide_up (least_frames, job->frames), .work = spec_cpu_compute};
  const guint tasks = count_tasks (&grid);

  const guint64 mode = spec_float_mode_flush_denormals ();
  if (tasks < 2 * threads && threads > 1 && group / busy_frames > tasks)
    run_groups_together (cpu, job, busy_frames, threads);
  else
    spec_workers_run (run_task, &grid, tasks, threads);
  spec_float_mode_set (mode);
}
