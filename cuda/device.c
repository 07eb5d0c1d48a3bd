/* Gets onto a GPU, words what goes wrong there, and answers the calls of engine/backend/gpu.h. */
#include "cuda/device.h"

#include <pthread.h>

#include "cuda/kernel-table.h"

/* CUDA has no wait with a timeout, so such a wait polls. It sleeps for a quarter of the time that
 * has passed, within these bounds. */
#define SHORTEST_SLEEP_MICROSECONDS 10
#define LONGEST_SLEEP_MICROSECONDS 10000

const SpecCudaApi *spec_cuda = &spec_cuda_native;

static gint is_forked;
static gint has_hung[64]; /* devices beyond the table share its places */

static void
note_fork (void)
{
  g_atomic_int_set (&is_forked, TRUE);
}

static gpointer
watch_for_forks (gpointer unused)
{
  pthread_atfork (NULL, NULL, note_fork);
  return NULL;
}

/* 0 for a release of CUDA that is newer than this table. */
static int
find_oldest_driver (int runtime)
{
  static const int drivers[] = {[12] = 525, [13] = 580};
  return runtime / 1000 < (int) G_N_ELEMENTS (drivers) ? drivers[runtime / 1000] : 0;
}

static void
set_old_driver (GError **error)
{
  SpecGpuVersions versions;
  spec_cuda->get_versions (&versions);
  const int oldest = find_oldest_driver (versions.runtime);
  g_autofree char *wanted =
      oldest ? g_strdup_printf ("driver %d or later", oldest) : g_strdup ("a newer driver");
  g_set_error (error, SPEC_ERROR, SPEC_ERROR_NO_GPU,
      "The NVIDIA driver supports CUDA %d.%d, but this build needs CUDA %d. Install %s%s.",
      versions.driver / 1000, versions.driver % 1000 / 10, versions.runtime / 1000, wanted,
      versions.driver >= 12000 ? ", or build again with the driver's release of CUDA" : "");
}

static void
set_new_ptx (GError **error)
{
  SpecGpuVersions versions;
  spec_cuda->get_versions (&versions);
  g_set_error (error, SPEC_ERROR, SPEC_ERROR_NO_GPU,
      "This build has no machine code for the GPU, and a driver for CUDA %d.%d cannot compile the "
      "PTX of CUDA %d.%d. Build again with this GPU's compute capability in the gpu_archs option, "
      "or update the driver.",
      versions.driver / 1000, versions.driver % 1000 / 10, versions.runtime / 1000,
      versions.runtime % 1000 / 10);
}

static void
set_no_device (GError **error)
{
  const char *visible = g_getenv ("CUDA_VISIBLE_DEVICES");
  if (visible)
    g_set_error (error, SPEC_ERROR, SPEC_ERROR_NO_GPU,
        "No GPU is visible with CUDA_VISIBLE_DEVICES=\"%s\".", visible);
  else
    g_set_error (error, SPEC_ERROR, SPEC_ERROR_NO_GPU, "The NVIDIA driver found no GPU.");
}

gboolean
spec_device_check (SpecStatus status, const char *doing, GError **error)
{
  switch (status) {
    case SPEC_STATUS_OK:
      return TRUE;
    case SPEC_STATUS_NOT_BUILT:
      g_set_error (error, SPEC_ERROR, SPEC_ERROR_NO_GPU,
          "This build has no GPU back ends: it was made without CUDA. Build again with nvcc "
          "installed.");
      break;
    case SPEC_STATUS_NO_DRIVER:
      g_set_error (error, SPEC_ERROR, SPEC_ERROR_NO_GPU,
          "No NVIDIA driver is installed (libcuda.so.1 was not found).");
      break;
    case SPEC_STATUS_OLD_DRIVER:
      set_old_driver (error);
      break;
    case SPEC_STATUS_NO_DEVICE:
      set_no_device (error);
      break;
    case SPEC_STATUS_NOT_INITIALISED:
      g_set_error (error, SPEC_ERROR, SPEC_ERROR_NO_GPU,
          "CUDA could not start. This happens in a process made by fork () after CUDA had "
          "started: spawn the process instead.");
      break;
    case SPEC_STATUS_NO_KERNEL:
      g_set_error (error, SPEC_ERROR, SPEC_ERROR_NO_GPU,
          "The kernels were built for another card. Build again with this GPU's compute "
          "capability in the gpu_archs option.");
      break;
    case SPEC_STATUS_NEW_PTX:
      set_new_ptx (error);
      break;
    case SPEC_STATUS_BUSY:
      g_set_error (error, SPEC_ERROR, SPEC_ERROR_NO_GPU,
          "The GPU is busy: its compute mode admits no further process. See \"nvidia-smi -q -d "
          "COMPUTE\", wait for the process that holds it, or use another device.");
      break;
    case SPEC_STATUS_HUNG:
      spec_fail (error, SPEC_ERROR_GPU_FAILED,
          "The GPU did not finish a batch within {gpu-timeout}, so this process uses it no more.");
      break;
    case SPEC_STATUS_NO_CUFFT:
      g_set_error (error, SPEC_ERROR, SPEC_ERROR_NO_GPU,
          "cuFFT could not be loaded (%s). Install it, or use a fused FFT size.",
          spec_cuda->status_text (status));
      break;
    case SPEC_STATUS_NO_MEMORY: {
      g_autofree char *size = spec_device_format_size (SPEC_CUDA_OWN_BYTES);
      g_autofree char *need =
          g_strdup_printf ("about %s for %s, and then its batches", size, doing);
      spec_device_set_full (error, need);
      break;
    }
    default:
      g_set_error (error, SPEC_ERROR, SPEC_ERROR_GPU_FAILED,
          "The GPU failed while %s: %s (%s error %d).", doing, spec_cuda->status_text (status),
          status >= SPEC_CUFFT_BASE ? "cuFFT" : "CUDA", status % SPEC_CUFFT_BASE);
  }
  return FALSE;
}

gsize
spec_device_free_bytes (void)
{
  gsize free_bytes = 0, total_bytes = 0;
  return spec_cuda->memory_info (&free_bytes, &total_bytes) == SPEC_STATUS_OK ? free_bytes : 0;
}

/* GLib's has a no-break space, which a terminal in the C locale shows as a question mark. */
char *
spec_device_format_size (gsize bytes)
{
  if (bytes < 1 << 20)
    return g_strdup_printf ("%" G_GSIZE_FORMAT " KiB", (bytes + 1023) / 1024);
  return g_strdup_printf ("%.1f MiB", (gdouble) bytes / (1 << 20));
}

void
spec_device_set_full (GError **error, const char *need)
{
  if (!error)
    return;
  g_autofree char *free_text = spec_device_format_size (spec_device_free_bytes ());
  g_set_error (error, SPEC_ERROR, SPEC_ERROR_NO_MEMORY,
      "The GPU is out of memory: %s is free, and the analysis needs %s.", free_text, need);
}

static SpecStatus
count_devices (int *count)
{
  /* In a child, CUDA's locks may be held by threads that are gone: make no call at all. */
  static GOnce watch = G_ONCE_INIT;
  SpecStatus status = SPEC_STATUS_NOT_INITIALISED;
  if (!g_atomic_int_get (&is_forked))
    status = spec_cuda->count_devices (count);
  if (status == SPEC_STATUS_OK) {
    g_once (&watch, watch_for_forks, NULL);
    status = *count ? status : SPEC_STATUS_NO_DEVICE;
  }
  return status;
}

guint
spec_gpu_count (GError **error)
{
  int count = 0;
  return spec_device_check (count_devices (&count), "starting CUDA", error) ? count : 0;
}

gboolean
spec_gpu_is_installed (void)
{
  int count = 0;
  const SpecStatus status = count_devices (&count);
  return status != SPEC_STATUS_NOT_BUILT && status != SPEC_STATUS_NO_DRIVER &&
      status != SPEC_STATUS_NO_DEVICE;
}

gboolean
spec_gpu_has_hung (gint device)
{
  return g_atomic_int_get (&has_hung[(guint) device % G_N_ELEMENTS (has_hung)]);
}

SpecStatus
spec_device_wait_within (gint device, SpecCudaStream *stream, guint64 timeout)
{
  const gint64 start = g_get_monotonic_time ();
  for (;;) {
    /* The clock is read first, so that a process that was suspended still looks once more. */
    const guint64 waited = g_get_monotonic_time () - start;
    const SpecStatus status = spec_cuda->stream_query (stream);
    if (status != SPEC_STATUS_NOT_READY)
      return status;
    if (waited > timeout / 1000)
      break;
    g_usleep (CLAMP (waited / 4, SHORTEST_SLEEP_MICROSECONDS, LONGEST_SLEEP_MICROSECONDS));
  }
  g_atomic_int_set (&has_hung[(guint) device % G_N_ELEMENTS (has_hung)], TRUE);
  return SPEC_STATUS_HUNG;
}

/* Whether the device's primary context exists. It does not start CUDA. */
static gboolean
has_context (gint device)
{
  return !g_atomic_int_get (&is_forked) && spec_cuda->has_context (device);
}

gboolean
spec_device_enter (SpecDeviceScope *scope, gint device, GError **error)
{
  const guint count = spec_gpu_count (error);
  if (count == 0)
    return FALSE;
  if (device < 0 || (guint) device >= count) {
    g_set_error (error, SPEC_ERROR, SPEC_ERROR_SETTINGS,
        "device=%d does not exist: CUDA sees %u GPU%s, numbered from 0.", device, count,
        count == 1 ? "" : "s");
    return FALSE;
  }

  const SpecStatus status =
      spec_gpu_has_hung (device) ? SPEC_STATUS_HUNG : spec_cuda->enter (device, &scope->previous);
  if (status == SPEC_STATUS_NO_MEMORY) {
    /* Without a context, CUDA cannot say how much is free. */
    g_set_error (error, SPEC_ERROR, SPEC_ERROR_NO_MEMORY,
        "The GPU is out of memory: CUDA needs a few hundred MiB to start on device %d, and less "
        "is free (nvidia-smi shows what holds it).",
        device);
    return FALSE;
  }
  scope->is_entered = spec_device_check (status, "starting CUDA", error);
  return scope->is_entered;
}

gboolean
spec_device_enter_to_free (SpecDeviceScope *scope, gint device)
{
  spec_device_enter (scope, device, NULL);
  return !g_atomic_int_get (&is_forked) && !spec_gpu_has_hung (device);
}

void
spec_device_leave (SpecDeviceScope *scope)
{
  if (scope->is_entered)
    spec_cuda->leave (&scope->previous);
  scope->is_entered = FALSE;
}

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
  return g_atomic_int_get (count_early_starts (device)) > 0 || has_context (device);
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
spec_gpu_wait_for_default_stream (gint device, GError **error)
{
  g_auto (SpecDeviceScope) scope = {0};
  return spec_device_enter (&scope, device, error) &&
      spec_device_check (spec_cuda->stream_sync (SPEC_LEGACY_STREAM), "computing", error);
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
