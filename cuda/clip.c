/* Makes clips on a GPU, from frames that are there already. */
#include "cuda/gpu-backend.h"

#define FIRST_KERNEL SPEC_KERNEL_MEASURE_CLIPS
#define LAST_KERNEL SPEC_KERNEL_WRITE_CLIPS

struct SpecGpuClipper {
  gint device;
  void *functions[LAST_KERNEL - FIRST_KERNEL + 1];
  void *given_scales; /* these two are on the GPU, or NULL */
  void *dct;
};

/* Frees `table`. */
static gboolean
upload (gint device, void *table, gsize size, void **on_gpu, GError **error)
{
  *on_gpu = spec_gpu_alloc (device, SPEC_MEMORY_DEVICE, size, error);
  const gboolean copied = *on_gpu && spec_gpu_copy (device, *on_gpu, table, size, error);
  g_free (table);
  return copied;
}

SpecGpuClipper *
spec_gpu_clipper_new (
    gint device, const SpecClipFormat *format, const SpecShape *shape, GError **error)
{
  g_autoptr (SpecGpuClipper) self = g_new0 (SpecGpuClipper, 1);
  self->device = device;
  for (guint kernel = FIRST_KERNEL; kernel <= LAST_KERNEL; kernel++) {
    SpecKernelInfo info;
    if (!spec_gpu_describe_kernel (device, kernel, &info, error))
      return NULL;
    self->functions[kernel - FIRST_KERNEL] = info.function;
  }

  const guint bands = shape->bins;
  if (format->normalize == SPEC_NORMALIZE_MEAN_STD &&
      !upload (device, spec_clip_new_given_scales (format, bands), bands * sizeof (SpecBandScale),
          &self->given_scales, error))
    return NULL;
  if (format->mfcc &&
      !upload (device, spec_clip_new_dct (format, bands), sizeof (float) * bands * format->mfcc,
          &self->dct, error))
    return NULL;
  return g_steal_pointer (&self);
}

void
spec_gpu_clipper_free (SpecGpuClipper *self)
{
  spec_gpu_free (self->device, SPEC_MEMORY_DEVICE, self->given_scales);
  spec_gpu_free (self->device, SPEC_MEMORY_DEVICE, self->dct);
  g_free (self);
}

static guint
count_columns (const SpecShape *shape)
{
  return shape->channels * spec_shape_values (shape);
}

gsize
spec_gpu_clip_workspace_bytes (const SpecClipFormat *format, const SpecShape *shape, gsize count)
{
  const SpecNormalization how = spec_clip_get_normalization (format);
  const gsize clips = MIN (count, SPEC_MAX_SEGMENTS);
  if (how.measures_bands)
    return clips * count_columns (shape) *
        (SPEC_CLIP_STRETCHES * sizeof (SpecBandSums) + sizeof (SpecBandScale));
  return how.range > 0 ? clips * sizeof (guint32) : 0;
}

static SpecStatus
launch (const SpecGpuClipper *self, SpecGpuKernel kernel, SpecClipArgs *args, guint rows,
    guint columns, SpecCudaStream *stream)
{
  args->tiling = spec_tiling (rows, columns);
  const SpecLaunch launch =
      spec_tiled_launch (kernel, self->functions[kernel - FIRST_KERNEL], args);
  return spec_cuda->launch (&launch, stream);
}

static SpecStatus
enqueue_clips (const SpecGpuClipper *self, SpecClipArgs *args, guint clips, void *workspace,
    SpecCudaStream *stream)
{
  const guint columns = args->channels * args->bins * args->parts;
  const guint stretches = clips * SPEC_CLIP_STRETCHES;
  SpecStatus status = SPEC_STATUS_OK;
  if (args->how.measures_bands) {
    args->sums = workspace;
    args->scales = (SpecBandScale *) (args->sums + (gsize) stretches * columns);
    status = launch (self, SPEC_KERNEL_MEASURE_CLIPS, args, stretches, columns, stream);
    if (status == SPEC_STATUS_OK)
      status = launch (self, SPEC_KERNEL_SCALE_BANDS, args, clips, columns, stream);
  } else if (args->how.range > 0) {
    args->maxima = workspace;
    status = spec_cuda->clear (args->maxima, clips * sizeof *args->maxima, stream);
    if (status == SPEC_STATUS_OK)
      status = launch (self, SPEC_KERNEL_MEASURE_CLIPS, args, stretches, columns, stream);
  }
  if (status != SPEC_STATUS_OK)
    return status;

  const guint lines = args->frames_first ? args->frames : args->output_bins;
  const guint line = (args->frames_first ? args->output_bins : args->frames) * args->parts;
  return launch (self, SPEC_KERNEL_WRITE_CLIPS, args, clips * args->channels * lines, line, stream);
}

gboolean
spec_gpu_clipper_enqueue (const SpecGpuClipper *self, const SpecClipFormat *format,
    const SpecShape *shape, const SpecClip *clips, gsize count, const SpecCallerStream *caller,
    GError **error)
{
  /* The kernels count their threads in 32 bits, and have at most two for each value. */
  const guint64 fitting = G_MAXINT32 / ((guint64) format->frames * count_columns (shape));
  if (fitting == 0)
    return spec_fail (error, SPEC_ERROR_UNSUPPORTED,
        "A clip of %u frames of %u values is too large for the GPU. Use shorter clips.",
        format->frames, count_columns (shape));
  g_auto (SpecDeviceScope) scope = {0};
  if (!spec_device_enter (&scope, self->device, error))
    return FALSE;

  SpecClipArgs args = {.how = spec_clip_get_normalization (format),
      .frames = format->frames,
      .channels = shape->channels,
      .bins = shape->bins,
      .output_bins = spec_clip_output_shape (format, shape).bins,
      .parts = spec_shape_values (shape) / shape->bins,
      .frames_first = format->layout == SPEC_LAYOUT_FRAMES_BINS,
      .halves = shape->type == SPEC_TYPE_FLOAT16,
      .given_scales = self->given_scales,
      .dct = self->dct};
  SpecStatus status = SPEC_STATUS_OK;
  for (gsize done = 0; done < count && status == SPEC_STATUS_OK;) {
    const guint taken = MIN (count - done, MIN (fitting, SPEC_MAX_SEGMENTS));
    for (guint i = 0; i < taken; i++, done++)
      args.clips[i] =
          (SpecGpuClip){clips[done].frames, clips[done].tensor, clips[done].real_frames};
    status = enqueue_clips (self, &args, taken, caller->workspace, spec_caller_stream (caller));
  }
  return spec_device_check (status, "making clips", error);
}
