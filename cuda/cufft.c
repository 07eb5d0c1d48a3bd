/* The `cufft` back end: any size, as batched cuFFT runs between kernels of ours.
 *
 * Every frame gets a complex transform of its own, at half the length where it is real and of
 * an even size.
 * cuFFT's real transform lets loud neighbours in a batch leak into a quiet frame at some sizes, and
 * at others makes one more pass over memory. */
#include "cuda/gpu-backend.h"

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
  SpecGpuBackend parent;
  gboolean packed;
  guint points;
  guint sums_per_item;
  gsize code_bytes;
  BatchPlan plans[MOST_PLANS]; /* largest first */
  guint plan_count;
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
  self->packed = spec_plan_packs_frames (plan);
  self->points = plan->settings.fft_size / (self->packed ? 2 : 1);
  if (plan->frame->frame.removes_dc)
    self->sums_per_item = 1U << spec_tiling (1, plan->settings.window_size).rank_bits;
  /* The code is the whole process's, so a small limit is not charged all of it. */
  self->code_bytes = MIN (LIBRARY_BYTES, config->memory_limit / 4);
  backend->parent.variant = self->packed ? "half-length" : "full-length";
  backend->parent.max_frames =
      MIN (backend->parent.max_frames, MOST_BATCH_POINTS / self->points / plan->output.channels);

  for (SpecGpuKernel kernel = SPEC_KERNEL_SUMS; kernel <= SPEC_KERNEL_SPECTRUM; kernel++)
    if (!spec_stages_load (backend, kernel, error))
      return FALSE;
  spec_tables_for_cufft (plan, backend->tables);
  return spec_stages_prepare (backend, plan->spectrum + 1, error);
}

/* Fills in the plans' rows, and returns how many plans there are. */
static guint
choose_plan_sizes (const Cufft *self, guint frames, BatchPlan *plans)
{
  guint count = 0, rows = frames * self->parent.plan->output.channels;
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
  const SpecPlan *plan = backend->plan;
  BatchPlan plans[MOST_PLANS];
  const guint plan_count = choose_plan_sizes (self, frames, plans);
  const gsize rows = plans[0].rows;
  /* The smallest plan may run past a job's last row. */
  const gsize spare_rows = plan_count > 1 ? plans[plan_count - 1].rows : 0;

  const gsize row_floats = rows * spec_plan_widest_row (plan, plan->spectrum);
  spec_arena_add (arena, &backend->scratch[0],
      sizeof (float) * MAX ((rows + spare_rows) * 2 * self->points, row_floats));
  if (spec_stages_count_launches (plan, plan->spectrum + 1, 1) > 0)
    spec_arena_add (arena, &backend->scratch[1], sizeof (float) * row_floats);
  spec_arena_add (arena, &self->sums,
      sizeof (float) * rows * spec_plan_components (plan) * self->sums_per_item);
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
transform_frames (const Cufft *self, SpecProgress *progress, guint rows)
{
  const SpecSource *source = &progress->job->source;
  const SpecSamples *samples = &progress->segment->samples;
  SpecLogArgs no_log;
  SpecGatherArgs args = {.source = *source,
      .samples = *samples,
      .frames = progress->segment->frames,
      .by_frames = spec_divisor (progress->segment->frames),
      .window = self->parent.tables[SPEC_TABLE_WINDOW].on_gpu,
      .packed = self->packed,
      .sums_per_item = self->sums_per_item,
      .sums = self->sums,
      .output = spec_stages_advance (progress, 2 * self->points, &no_log)};
  /* I and Q are gathered as channels of their own. */
  const guint components = spec_plan_components (self->parent.plan);
  args.source.channels *= components;
  args.source.by_channels = spec_divisor (args.source.channels);
  if (source->remove_dc) {
    args.tiling = spec_tiling (rows * components, self->sums_per_item);
    spec_stages_launch (progress, SPEC_KERNEL_SUMS, &args);
  }

  const gboolean is_plain = self->packed && spec_source_is_plain (source, self->parent.plan) &&
      source->format == SPEC_FORMAT_F32 && source->sample_stride == sizeof (float) &&
      source->mixed == 1 && !source->signals.ends && samples->first_inner_frame == 0 &&
      samples->end_inner_frame == progress->segment->frames;
  args.tiling = spec_tiling (rows * components, self->points);
  spec_stages_launch (progress, is_plain ? SPEC_KERNEL_GATHER_PLAIN : SPEC_KERNEL_GATHER, &args);

  for (guint done = 0; done < rows && self->plan_count && progress->status == SPEC_STATUS_OK;) {
    const BatchPlan *batch = choose_plan (self, done, rows);
    progress->status = spec_cuda->fft_run (batch->handle,
        args.output + (gsize) done * 2 * self->points, self->work, progress->job->stream);
    done += batch->rows;
  }
}

static SpecStatus
enqueue_segment (Cufft *self, const SpecGpuJob *job, const SpecGpuSegment *segment)
{
  SpecGpuBackend *backend = &self->parent;
  const SpecPlan *plan = backend->plan;
  const guint rows = job->source.signals.count * segment->frames * plan->output.channels;
  SpecProgress progress = {backend, job, segment, .next = plan->spectrum, .span = 1};
  transform_frames (self, &progress, rows);

  const gboolean is_iq = backend->source.is_iq;
  SpecRowArgs spectrum = {.tiling = spec_tiling (rows, is_iq ? self->points : self->points / 2 + 1),
      .table = backend->tables[SPEC_TABLE_SPLIT_TWIDDLES].on_gpu,
      .spectrum = {spec_bins (plan), self->packed, is_iq ? self->points / 2 : 0}};
  progress.next++;
  spec_stages_run (
      &progress, SPEC_KERNEL_SPECTRUM, &spectrum, spec_shape_values (&plan->spectrum->output));
  return spec_stages_finish (&progress);
}

static SpecStatus
enqueue (SpecGpuBackend *backend, const SpecGpuJob *job)
{
  SpecStatus status = SPEC_STATUS_OK;
  for (guint i = 0; i < job->segment_count && status == SPEC_STATUS_OK; i++)
    status = enqueue_segment ((Cufft *) backend, job, &job->segments[i]);
  return status;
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
