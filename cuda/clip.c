/* Makes clips on a GPU, from frames that are there already. */
#include "cuda/gpu-backend.h"

#define FIRST_KERNEL SPEC_KERNEL_FIND_MAXIMA
#define LAST_KERNEL SPEC_KERNEL_WRITE_CLIPS

struct SpecGpuClipper {
  gint device;
  void *functions[LAST_KERNEL - FIRST_KERNEL + 1];
  SpecClipRecipe recipe;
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
  const SpecShape output = spec_clip_output_shape (format, shape);
  self->recipe = (SpecClipRecipe){.how = spec_clip_get_normalization (format),
      .channels = shape->channels,
      .width = spec_shape_values (shape),
      .output_width = spec_shape_values (&output),
      .is_complex = shape->type == SPEC_TYPE_COMPLEX64,
      .halves = shape->type == SPEC_TYPE_FLOAT16,
      .frames_first = format->layout == SPEC_LAYOUT_FRAMES_BINS};
  if (format->normalize == SPEC_NORMALIZE_MEAN_STD &&
      !upload (device, spec_clip_new_given_scales (format, bands), bands * sizeof (SpecBandScale),
          &self->recipe.given_scales, error))
    return NULL;
  if (format->mfcc &&
      !upload (device, spec_clip_new_dct (format, bands), sizeof (float) * bands * format->mfcc,
          &self->recipe.dct, error))
    return NULL;
  return g_steal_pointer (&self);
}

void
spec_gpu_clipper_free (SpecGpuClipper *self)
{
  spec_gpu_free (self->device, SPEC_MEMORY_DEVICE, self->recipe.given_scales);
  spec_gpu_free (self->device, SPEC_MEMORY_DEVICE, self->recipe.dct);
  g_free (self);
}

static gsize
count_columns (const SpecClipRecipe *recipe)
{
  return (gsize) recipe->channels * recipe->width;
}

/* The nodes that a clip has on a level of its tree, or 0 if it is not measured. */
static gsize
count_nodes (const SpecClipRecipe *recipe, gint64 length, guint level)
{
  if (recipe->how.measures_bands)
    return spec_count_nodes (length, SPEC_BAND_BITS, level);
  return recipe->how.range > 0
      ? spec_count_nodes (length * count_columns (recipe), SPEC_MAXIMUM_BITS, level)
      : 0;
}

gsize
spec_gpu_clipper_count_workspace (const SpecGpuClipper *self, gint64 length)
{
  const SpecClipRecipe *recipe = &self->recipe;
  return count_nodes (recipe, length, 0) *
      (recipe->how.measures_bands ? count_columns (recipe) * sizeof (SpecBandNode)
                                  : sizeof (float));
}

static gsize
count_blocks (SpecGpuKernel kernel, const SpecClipArgs *args, const SpecClipSet *set)
{
  const SpecClipRecipe *recipe = &args->recipe;
  const gsize clips = (gsize) set->signals * set->clips;
  if (kernel == SPEC_KERNEL_WRITE_CLIPS)
    return spec_divide_up (clips * recipe->channels * set->length, SPEC_CLIP_TILE_ROWS) *
        spec_divide_up (recipe->output_width, SPEC_CLIP_TILE_COLUMNS);
  const gsize team = kernel == SPEC_KERNEL_FIND_MAXIMA ? SPEC_MAXIMUM_TEAM : count_columns (recipe);
  return spec_divide_up (
      clips * count_nodes (recipe, set->length, args->level) * team, SPEC_STAGE_THREADS);
}

static SpecStatus
launch (const SpecGpuClipper *self, SpecGpuKernel kernel, SpecClipArgs *args, guint sets,
    SpecCudaStream *stream)
{
  SpecLaunch launch = {kernel, self->functions[kernel - FIRST_KERNEL], .segments = sets,
      .threads = SPEC_STAGE_THREADS,
      .shared_bytes = kernel == SPEC_KERNEL_WRITE_CLIPS ? sizeof (SpecClipTile)
                                                        : SPEC_STAGE_THREADS * sizeof (float),
      .args = args};
  for (guint i = 0; i < sets; i++)
    launch.blocks = MAX (launch.blocks, count_blocks (kernel, args, &args->sets[i]));
  return spec_cuda->launch (&launch, stream);
}

static gboolean
enqueue_sets (const SpecGpuClipper *self, const SpecClipSet *sets, guint count,
    SpecCudaStream *stream, GError **error)
{
  const SpecClipRecipe *recipe = &self->recipe;
  SpecClipArgs args = {.recipe = *recipe};
  guint longest = 0;
  for (guint i = 0; i < count; i++) {
    args.sets[i] = sets[i];
    longest = MAX (longest, sets[i].length);
  }
  if (longest * count_columns (recipe) > G_MAXINT32)
    return spec_fail (error, SPEC_ERROR_UNSUPPORTED,
        "A clip of %u frames of %zu values is too large for the GPU. Use shorter clips.", longest,
        count_columns (recipe));

  const SpecGpuKernel measure =
      recipe->how.measures_bands ? SPEC_KERNEL_MEASURE_BANDS : SPEC_KERNEL_FIND_MAXIMA;
  SpecStatus status = SPEC_STATUS_OK;
  args.is_last_level = count_nodes (recipe, longest, 0) == 0;
  for (; !args.is_last_level && status == SPEC_STATUS_OK; args.level++) {
    args.is_last_level = count_nodes (recipe, longest, args.level) == 1;
    status = launch (self, measure, &args, count, stream);
  }
  if (status == SPEC_STATUS_OK)
    status = launch (self, SPEC_KERNEL_WRITE_CLIPS, &args, count, stream);
  return spec_device_check (status, "making clips", error);
}

gboolean
spec_gpu_clipper_fill (const SpecGpuClipper *self, const SpecClipSet *set, GError **error)
{
  g_auto (SpecDeviceScope) scope = {0};
  return spec_device_enter (&scope, self->device, error) &&
      enqueue_sets (self, set, 1, NULL, error) &&
      spec_device_check (spec_cuda->stream_sync (NULL), "making clips", error);
}

gboolean
spec_gpu_clipper_enqueue (const SpecGpuClipper *self, const SpecClipSet *sets, gsize count,
    const SpecCallerStream *caller, GError **error)
{
  g_auto (SpecDeviceScope) scope = {0};
  if (!spec_device_enter (&scope, self->device, error))
    return FALSE;
  for (gsize done = 0; done < count; done += SPEC_MAX_SEGMENTS)
    if (!enqueue_sets (self, sets + done, MIN (count - done, SPEC_MAX_SEGMENTS),
            spec_caller_stream (caller), error))
      return FALSE;
  return TRUE;
}
