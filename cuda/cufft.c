/* The `cufft` back end: any size, as batched cuFFT runs between kernels of ours.
 *
 * Every frame gets a complex transform of its own, at half the length where it is real and of
 * an even size.
 * cuFFT's real transform lets loud neighbours in a batch leak into a quiet frame at some sizes, and
 * at others makes one more pass over memory. */
#include "cuda/transforms.h"

/* Plans are made once, for a few batch sizes. A batch of fewer points than LEAST_PLAN_POINTS
 * takes no less time. */
#define MOST_PLANS 4
#define PLAN_RATIO 16
#define LEAST_PLAN_POINTS (1U << 16)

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
  int handle;
  guint rows;
} BatchPlan;

typedef struct {
  SpecTransformer parent;
  guint points;
  gsize code_bytes;
  BatchPlan plans[MOST_PLANS]; /* largest first */
  guint plan_count;
  gsize work_bytes; /* of the last plans, which were for `planned_frames` */
  guint planned_frames;
  void *work;
} Cufft;

/* Fills in the plans' rows, and returns how many plans there are. */
static guint
choose_plan_sizes (const Cufft *self, guint frames, BatchPlan *plans)
{
  guint count = 0, rows = frames * spec_plan_transformed_channels (self->parent.parent.plan);
  plans[count++].rows = rows;
  while (count < MOST_PLANS && rows > 1 && rows * self->points > 2 * LEAST_PLAN_POINTS) {
    rows = MAX (spec_divide_up (rows, PLAN_RATIO), LEAST_PLAN_POINTS / self->points);
    plans[count++].rows = rows;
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
add_scratch (SpecGpuBackend *backend, SpecArena *arena, guint frames)
{
  Cufft *self = (Cufft *) backend;
  BatchPlan plans[MOST_PLANS];
  const guint plan_count = choose_plan_sizes (self, frames, plans);
  const gsize rows = plans[0].rows;
  /* The smallest plan may run past a job's last row. */
  const gsize spare_rows = plan_count > 1 ? plans[plan_count - 1].rows : 0;
  spec_transformer_add_scratch (&self->parent, arena, frames, (rows + spare_rows) * self->points);
  if (self->planned_frames)
    spec_arena_add (arena, &self->work, self->work_bytes * frames / self->planned_frames);

  const gboolean convolves = needs_convolution (self->points);
  backend->library_bytes = self->code_bytes +
      (gsize) plan_count * self->points *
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
  const guint wanted = self->points > 1 ? choose_plan_sizes (self, frames, self->plans) : 0;
  self->work = NULL;
  self->work_bytes = 0;
  self->planned_frames = frames;
  for (; self->plan_count < wanted; self->plan_count++) {
    BatchPlan *batch = &self->plans[self->plan_count];
    gsize work_bytes = 0;
    const SpecStatus status =
        spec_cuda->fft_plan (self->points, batch->rows, &batch->handle, &work_bytes);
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
  SpecCudaStream *stream = backend->flights[0].stream;
  SpecStatus status = SPEC_STATUS_OK;
  for (guint i = 0; i < self->plan_count && status == SPEC_STATUS_OK; i++)
    status = spec_cuda->fft_run (self->plans[i].handle, backend->scratch[0], self->work, stream);
  return status == SPEC_STATUS_OK ? spec_cuda->stream_sync (stream) : status;
}

static void
free_plans (SpecGpuBackend *backend)
{
  Cufft *self = (Cufft *) backend;
  for (; self->plan_count > 0; self->plan_count--)
    spec_cuda->fft_free (self->plans[self->plan_count - 1].handle);
}

/* The largest plan that fits the scratch from row `done` and is at least three quarters used. */
static const BatchPlan *
choose_plan (const Cufft *self, guint done, guint rows)
{
  const BatchPlan *batch = self->plans, *smallest = &self->plans[self->plan_count - 1];
  while (batch < smallest &&
      (rows - done < batch->rows - batch->rows / 4 ||
          done + batch->rows > self->plans[0].rows + smallest->rows))
    batch++;
  return batch;
}

static void
transform (SpecTransformer *transformer, SpecProgress *progress, SpecTransformArgs *args)
{
  const Cufft *self = (Cufft *) transformer;
  const guint rows = args->items;
  args->tiling = spec_tiling (rows, self->points);
  spec_stages_launch (progress, SPEC_KERNEL_GATHER, args);
  for (guint done = 0; done < rows && self->plan_count && progress->status == SPEC_STATUS_OK;) {
    const BatchPlan *batch = choose_plan (self, done, rows);
    progress->status = spec_cuda->fft_run (batch->handle,
        args->scratch + (gsize) done * 2 * self->points, self->work, progress->job->stream);
    done += batch->rows;
  }
  args->tiling = spec_tiling (rows, args->outputs);
  spec_stages_launch (progress, SPEC_KERNEL_SPECTRUM, args);
}

static gboolean
prepare (SpecGpuBackend *backend, const SpecBackendConfig *config, GError **error)
{
  Cufft *self = (Cufft *) backend;
  const SpecPlan *plan = backend->plan;
  self->parent.transform = transform;
  self->points = spec_transform_points (&plan->settings);
  /* The code is the whole process's, so a small limit is not charged all of it. */
  self->code_bytes = MIN (LIBRARY_BYTES, config->memory_limit / 4);
  backend->parent.variant = spec_plan_packs_frames (plan) ? "half-length" : "full-length";
  backend->parent.max_frames = MIN (backend->parent.max_frames,
      MOST_BATCH_POINTS / self->points / spec_plan_transformed_channels (plan));
  spec_tables_for_frames (plan, spec_transform_outputs (&plan->settings), backend->tables);
  return spec_stages_load (backend, SPEC_KERNEL_GATHER, error) &&
      spec_stages_load (backend, SPEC_KERNEL_SPECTRUM, error) &&
      spec_transformer_prepare (&self->parent, error);
}

static const SpecGpuMethod method = {
    .instance_size = sizeof (Cufft),
    .prepare = prepare,
    .add_scratch = add_scratch,
    .plan = make_plans,
    .warm_up = warm_up,
    .unplan = free_plans,
    .enqueue = spec_transformer_enqueue,
};

static SpecBackend *
open_cufft (const SpecPlan *plan, const SpecBackendConfig *config, GError **error)
{
  return spec_gpu_backend_open (&spec_backend_cufft, &method, plan, config, error);
}

const SpecBackendClass spec_backend_cufft = {
    .name = "cufft",
    .on_gpu = TRUE,
    .open = open_cufft,
    .close = spec_gpu_backend_close,
};
