/* The calls of cuda/gpu.h, and the loading of a back end's kernels. */
#include "cuda/gpu-backend.h"
#include "cuda/kernel-table.h"

gboolean
spec_gpu_start (gint device, GError **error)
{
  g_auto (SpecDeviceScope) scope = {0};
  return spec_device_enter (&scope, device, error);
}

/* How many early starts are under way on a device. Devices beyond the table share its places. */
static gint *
count_early_starts (gint device)
{
  static gint counts[64];
  return &counts[(guint) device % G_N_ELEMENTS (counts)];
}

static gpointer
start_quietly (gpointer device)
{
  spec_gpu_start (GPOINTER_TO_INT (device), NULL);
  g_atomic_int_add (count_early_starts (GPOINTER_TO_INT (device)), -1);
  return NULL;
}

GThread *
spec_gpu_start_early (gint device)
{
  g_atomic_int_inc (count_early_starts (device));
  GThread *thread = g_thread_try_new ("cuda-start", start_quietly, GINT_TO_POINTER (device), NULL);
  if (!thread)
    g_atomic_int_add (count_early_starts (device), -1);
  return thread;
}

gboolean
spec_gpu_has_started (gint device)
{
  return g_atomic_int_get (count_early_starts (device)) > 0 || spec_device_has_context (device);
}

void *
spec_gpu_alloc (gint device, SpecMemoryKind kind, gsize size, GError **error)
{
  g_auto (SpecDeviceScope) scope = {0};
  if (!spec_device_enter (&scope, device, error))
    return NULL;

  void *memory = NULL;
  const SpecStatus status = spec_cuda->alloc (kind, size, &memory);
  if (status != SPEC_STATUS_NO_MEMORY)
    return spec_device_check (status, "allocating memory", error) ? memory : NULL;

  g_autofree char *need = spec_device_format_size (size);
  if (kind == SPEC_MEMORY_DEVICE)
    spec_device_set_full (error, need);
  else
    g_set_error (error, SPEC_ERROR, SPEC_ERROR_NO_MEMORY, "CUDA could not pin %s of memory.", need);
  return NULL;
}

gsize
spec_gpu_footprint (gsize size)
{
  /* A large block takes whole pages. Small ones share a page, but never straddle two. */
  const gsize page = 2 << 20, grain = 512;
  const gsize unit = size > page / 2 ? page : grain;
  const gsize rounded = (MAX (size, 1) + unit - 1) / unit * unit;
  return unit == page ? rounded : page / (page / rounded) / grain * grain;
}

void
spec_gpu_free (gint device, SpecMemoryKind kind, void *memory)
{
  g_auto (SpecDeviceScope) scope = {0};
  if (memory && spec_device_enter_to_free (&scope, device))
    spec_cuda->release (kind, memory);
}

gboolean
spec_gpu_copy (gint device, void *to, const void *from, gsize size, GError **error)
{
  g_auto (SpecDeviceScope) scope = {0};
  const SpecCopy copy = {.to = to, .from = from, .width = size, .rows = 1};
  return spec_device_enter (&scope, device, error) &&
      spec_device_check (spec_cuda->copy (&copy, NULL), "copying", error) &&
      spec_device_check (spec_cuda->stream_sync (NULL), "copying", error);
}

gboolean
spec_gpu_is_pinned (gint device, const void *memory, gsize size)
{
  g_auto (SpecDeviceScope) scope = {0};
  return spec_device_enter (&scope, device, NULL) && spec_cuda->map_pinned (memory, size);
}

void
spec_gpu_get_versions (SpecGpuVersions *versions)
{
  spec_cuda->get_versions (versions);
}

gboolean
spec_gpu_describe (gint device, SpecGpuInfo *info, GError **error)
{
  g_auto (SpecDeviceScope) scope = {0};
  const char *doing = "describing itself";
  return spec_device_enter (&scope, device, error) &&
      spec_device_check (spec_cuda->describe_device (device, info), doing, error) &&
      spec_device_check (
          spec_cuda->memory_info (&info->free_bytes, &info->total_bytes), doing, error);
}

gboolean
spec_gpu_describe_kernel (gint device, guint index, SpecKernelInfo *info, GError **error)
{
  g_auto (SpecDeviceScope) scope = {0};
  *info = spec_kernel_needs (index);
  return spec_device_enter (&scope, device, error) &&
      spec_device_check (spec_cuda->load_kernel (device, index, info), "loading a kernel", error);
}

gboolean
spec_gpu_backend_load (SpecGpuBackend *self, guint kernel, SpecKernelInfo *info, GError **error)
{
  const SpecStatus status = spec_cuda->load_kernel (self->device, kernel, info);
  if (!spec_device_check (status, "loading its kernels", error))
    return FALSE;
  if (info->resident_blocks == 0)
    g_set_error (error, SPEC_ERROR, SPEC_ERROR_UNSUPPORTED,
        "This GPU cannot launch the kernel %s, which needs %d threads of %d registers and "
        "%" G_GSIZE_FORMAT " bytes of shared memory.",
        info->name, info->threads, info->registers, info->shared_bytes);
  return info->resident_blocks > 0;
}
