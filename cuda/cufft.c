/* The `cufft` back end: any size, as batched cuFFT runs between kernels of ours.
 *
 * Every frame gets a complex transform of its own, at half the length where the size is even.
 * cuFFT's real transform lets loud neighbours in a batch leak into a quiet frame at some sizes, and
 * at others makes one more pass over memory. */
#include "cuda/steps.h"
#include "cuda/tables.h"

/* Plans are made once, for a ladder of batch sizes. A batch of fewer points than LEAST_RUNG_POINTS
 * takes no less time. */
#define MOST_RUNGS 4
#define RUNG_RATIO 16
#define LEAST_RUNG_POINTS (1U << 16)

/* cuFFT's plain plans count points in 32 bits. */
#define MOST_BATCH_POINTS (1U << 30)

/* What cuFFT takes by itself: its code, and each plan's tables. A length with a large prime factor
 * is transformed by convolution, with tables of several times its size. */
#define LIBRARY_BYTES ((gsize) 12 << 20)
#define PLAN_BYTES_PER_POINT 8
#define CONVOLUTION_BYTES_PER_POINT 80
#define LARGEST_DIRECT_PRIME 127

/* The work area is a copy of the batch, or for a convolution two of up to four times its size. */
#define WORK_BYTES_PER_POINT 8
#define CONVOLUTION_WORK_BYTES_PER_POINT 64

typedef struct {
  int plan;
  guint rows;
} Rung;

typedef struct {
  SpecGpuBackend parent;
  gboolean packed;
  guint points;
  guint sums_per_item;
  gsize code_bytes;
  Rung rungs[MOST_RUNGS]; /* largest first */
  guint rung_count;
  gsize work_bytes; /* of the last plans, which were for `planned_frames` */
  guint planned_frames;
  void *work;
  float *sums;
} Cufft;

static gboolean
prepare (SpecGpuBackend *backend, const SpecBackendConfig *config, GError **error)
{
  Cufft *self = (Cufft *) backend;
  const SpecPlan *plan = backend->plan;
  self->packed = plan->settings.fft_size % 2 == 0;
  self->points = plan->settings.fft_size / (self->packed ? 2 : 1);
  if (plan->settings.remove_dc)
    self->sums_per_item = 1U << spec_tiling (1, plan->settings.window_size).rank_bits;
  /* The code is the whole process's, so a small limit is not charged all of it. */
  self->code_bytes = MIN (LIBRARY_BYTES, config->memory_limit / 4);
  backend->parent.variant = self->packed ? "half-length" : "full-length";
  backend->parent.max_frames =
      MIN (backend->parent.max_frames, MOST_BATCH_POINTS / self->points / plan->output_channels);

  for (SpecGpuKernel kernel = SPEC_KERNEL_SUMS; kernel <= SPEC_KERNEL_MEL; kernel++)
    if (!spec_steps_load (backend, kernel, error))
      return FALSE;
  spec_tables_for_cufft (plan, backend->tables);
  return spec_steps_prepare (backend, error);
}

/* Fills in the rungs' rows, and returns how many rungs there are. */
static guint
lay_out_ladder (const Cufft *self, guint frames, Rung *rungs)
{
  guint count = 0, rows = frames * self->parent.plan->output_channels;
  rungs[count++].rows = rows;
  while (count < MOST_RUNGS && rows > 1 && rows * self->points > 2 * LEAST_RUNG_POINTS) {
    rows = MAX (spec_divide_up (rows, RUNG_RATIO), LEAST_RUNG_POINTS / self->points);
    rungs[count++].rows = rows;
  }
  return count;
}

static gboolean
needs_convolution (guint points)
{
  for (guint factor = 2; factor <= LARGEST_DIRECT_PRIME; factor++)
    while (points % factor == 0)
      points /= factor;
  return points > 1;
}

static void
add_scratch (SpecGpuBackend *backend, guint frames)
{
  Cufft *self = (Cufft *) backend;
  const SpecPlan *plan = backend->plan;
  SpecArena *arena = &backend->arena;
  Rung rungs[MOST_RUNGS];
  const guint rung_count = lay_out_ladder (self, frames, rungs);
  const gsize rows = rungs[0].rows;
  /* The smallest rung may run past a job's last row. */
  const gsize spare_rows = rung_count > 1 ? rungs[rung_count - 1].rows : 0;

  spec_arena_add (arena, &backend->scratch[0],
      sizeof (float) * MAX ((rows + spare_rows) * 2 * self->points, rows * plan->linear_values));
  if (plan->mel_bands || plan->settings.average != 1)
    spec_arena_add (arena, &backend->scratch[1],
        sizeof (float) * rows * MAX (plan->kept_bins, plan->linear_values));
  spec_arena_add (arena, &self->sums, sizeof (float) * rows * self->sums_per_item);
  if (self->planned_frames)
    spec_arena_add (arena, &self->work, self->work_bytes * frames / self->planned_frames);

  const gboolean convolves = needs_convolution (self->points);
  backend->library_bytes = self->code_bytes +
      (gsize) rung_count * self->points *
          (convolves ? CONVOLUTION_BYTES_PER_POINT : PLAN_BYTES_PER_POINT);
  backend->unplanned_bytes = self->planned_frames
      ? 0
      : rows * self->points * (convolves ? CONVOLUTION_WORK_BYTES_PER_POINT : WORK_BYTES_PER_POINT);
}

static SpecStatus
make_plans (SpecGpuBackend *backend, guint frames)
{
  Cufft *self = (Cufft *) backend;
  /* One point is its own transform. */
  const guint wanted = self->points > 1 ? lay_out_ladder (self, frames, self->rungs) : 0;
  self->work = NULL;
  self->work_bytes = 0;
  self->planned_frames = frames;
  for (; self->rung_count < wanted; self->rung_count++) {
    Rung *rung = &self->rungs[self->rung_count];
    gsize work_bytes = 0;
    const SpecStatus status =
        spec_cuda->fft_plan (self->points, rung->rows, &rung->plan, &work_bytes);
    if (status != SPEC_STATUS_OK)
      return status;
    self->work_bytes = MAX (self->work_bytes, work_bytes);
  }
  return SPEC_STATUS_OK;
}

/* cuFFT loads some of its code on a plan's first run. */
static SpecStatus
warm_up (SpecGpuBackend *backend)
{
  const Cufft *self = (const Cufft *) backend;
  SpecCudaStream *stream = backend->lanes[0].stream;
  SpecStatus status = SPEC_STATUS_OK;
  for (guint i = 0; i < self->rung_count && status == SPEC_STATUS_OK; i++)
    status = spec_cuda->fft_run (self->rungs[i].plan, backend->scratch[0], self->work, stream);
  return status == SPEC_STATUS_OK ? spec_cuda->stream_sync (stream) : status;
}

static void
free_plans (SpecGpuBackend *backend)
{
  Cufft *self = (Cufft *) backend;
  for (; self->rung_count > 0; self->rung_count--)
    spec_cuda->fft_free (self->rungs[self->rung_count - 1].plan);
}

/* The largest rung that fits the scratch from row `done` and is at least three quarters used. */
static const Rung *
choose_rung (const Cufft *self, guint done, guint rows)
{
  const Rung *rung = self->rungs, *smallest = &self->rungs[self->rung_count - 1];
  while (rung < smallest &&
      (rows - done < rung->rows - rung->rows / 4 ||
          done + rung->rows > self->rungs[0].rows + smallest->rows))
    rung++;
  return rung;
}

static void
transform_frames (const Cufft *self, SpecSteps *steps, guint rows)
{
  const SpecGpuJob *job = steps->job;
  const SpecSource *source = &job->source;
  SpecLogArgs no_log;
  SpecGatherArgs args = {.source = *source,
      .window = self->parent.tables[SPEC_TABLE_WINDOW].on_gpu,
      .packed = self->packed,
      .sums_per_item = self->sums_per_item,
      .sums = self->sums,
      .output = spec_steps_advance (steps, 2 * self->points, FALSE, &no_log)};
  if (source->remove_dc) {
    args.tiling = spec_tiling (rows, self->sums_per_item);
    spec_steps_launch (steps, SPEC_KERNEL_SUMS, &args);
  }

  const gboolean is_plain = self->packed && spec_source_is_plain (source, self->parent.plan) &&
      source->format == SPEC_FORMAT_F32 && source->sample_stride == sizeof (float) &&
      source->mixed == 1 && source->first_inner_frame == 0 &&
      source->end_inner_frame == job->frames;
  args.tiling = spec_tiling (rows, self->points);
  spec_steps_launch (steps, is_plain ? SPEC_KERNEL_GATHER_PLAIN : SPEC_KERNEL_GATHER, &args);

  for (guint done = 0; done < rows && self->rung_count && steps->status == SPEC_STATUS_OK;) {
    const Rung *rung = choose_rung (self, done, rows);
    steps->status = spec_cuda->fft_run (
        rung->plan, args.output + (gsize) done * 2 * self->points, self->work, job->stream);
    done += rung->rows;
  }
}

static SpecStatus
enqueue (SpecGpuBackend *backend, const SpecGpuJob *job)
{
  const Cufft *self = (const Cufft *) backend;
  const SpecPlan *plan = backend->plan;
  const guint rows = job->frames * plan->output_channels;
  SpecSteps steps = {.backend = backend, .job = job};
  transform_frames (self, &steps, rows);

  SpecStepArgs spectrum = {.tiling = spec_tiling (rows, self->points / 2 + 1),
      .table = backend->tables[SPEC_TABLE_SPLIT_TWIDDLES].on_gpu,
      .spectrum = {spec_bins (plan), self->packed}};
  spec_steps_run (&steps, SPEC_KERNEL_SPECTRUM, &spectrum, plan->kept_bins,
      !plan->mel_bands && job->group == 1);

  if (plan->mel_bands) {
    SpecStepArgs mel = {.tiling = spec_tiling (rows, plan->linear_values),
        .table = backend->tables[SPEC_TABLE_MEL_WEIGHTS].on_gpu,
        .mel_bands = backend->tables[SPEC_TABLE_MEL_BANDS].on_gpu};
    spec_steps_run (&steps, SPEC_KERNEL_MEL, &mel, plan->linear_values, job->group == 1);
  }
  return spec_steps_finish (&steps, 1);
}

static const SpecGpuMethod method = {
    .instance_size = sizeof (Cufft),
    .prepare = prepare,
    .add_scratch = add_scratch,
    .plan = make_plans,
    .warm_up = warm_up,
    .unplan = free_plans,
    .enqueue = enqueue,
};

static SpecBackend *
open_cufft (SpecPlan *plan, const SpecBackendConfig *config, GError **error)
{
  return spec_gpu_backend_open (&spec_backend_cufft, &method, plan, config, error);
}

const SpecBackendClass spec_backend_cufft = {
    .name = "cufft",
    .on_gpu = TRUE,
    .open = open_cufft,
    .submit = spec_gpu_backend_submit,
    .wait = spec_gpu_backend_wait,
    .close = spec_gpu_backend_close,
};
