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

/* For each device. Devices beyond these tables share their places. */
#define KNOWN_DEVICES 64U
static gint has_hung[KNOWN_DEVICES];
static gint early_starts[KNOWN_DEVICES]; /* that are under way */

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

#define refuse_gpu(error, ...) spec_fail (error, SPEC_ERROR_NO_GPU, __VA_ARGS__)

static gboolean
refuse_old_driver (GError **error)
{
  /* By the major release of CUDA. */
  static const int oldest_drivers[] = {[12] = 525, [13] = 580};
  SpecGpuVersions versions;
  spec_cuda->get_versions (&versions);
  const guint release = versions.runtime / 1000;
  g_autofree char *wanted = release < G_N_ELEMENTS (oldest_drivers) && oldest_drivers[release]
      ? g_strdup_printf ("driver %d or later", oldest_drivers[release])
      : g_strdup ("a newer driver");
  return refuse_gpu (error,
      "The NVIDIA driver supports CUDA %d.%d, but this build needs CUDA %u. Install %s%s.",
      versions.driver / 1000, versions.driver % 1000 / 10, release, wanted,
      versions.driver >= 12000 ? ", or build again with the driver's release of CUDA" : "");
}

static gboolean
refuse_new_ptx (GError **error)
{
  SpecGpuVersions versions;
  spec_cuda->get_versions (&versions);
  return refuse_gpu (error,
      "This build has no machine code for the GPU, and a driver for CUDA %d.%d cannot compile the "
      "PTX of CUDA %d.%d. Build again with this GPU's compute capability in the gpu_archs option, "
      "or update the driver.",
      versions.driver / 1000, versions.driver % 1000 / 10, versions.runtime / 1000,
      versions.runtime % 1000 / 10);
}

gboolean
spec_device_check (SpecStatus status, const char *doing, GError **error)
{
  switch (status) {
    case SPEC_STATUS_OK:
      return TRUE;
    case SPEC_STATUS_NOT_BUILT:
      return refuse_gpu (error,
          "This build has no GPU back ends: it was made without CUDA. Build again with nvcc "
          "installed.");
    case SPEC_STATUS_NO_DRIVER:
      return refuse_gpu (error, "No NVIDIA driver is installed (libcuda.so.1 was not found).");
    case SPEC_STATUS_OLD_DRIVER:
      return refuse_old_driver (error);
    case SPEC_STATUS_NO_DEVICE: {
      const char *visible = g_getenv ("CUDA_VISIBLE_DEVICES");
      return visible
          ? refuse_gpu (error, "No GPU is visible with CUDA_VISIBLE_DEVICES=\"%s\".", visible)
          : refuse_gpu (error, "The NVIDIA driver found no GPU.");
    }
    case SPEC_STATUS_NOT_INITIALISED:
      return refuse_gpu (error,
          "CUDA could not start. This happens in a process made by fork () after CUDA had "
          "started: spawn the process instead.");
    case SPEC_STATUS_NO_KERNEL:
      return refuse_gpu (error,
          "The kernels were built for another card. Build again with this GPU's compute "
          "capability in the gpu_archs option.");
    case SPEC_STATUS_NEW_PTX:
      return refuse_new_ptx (error);
    case SPEC_STATUS_BUSY:
      return refuse_gpu (error,
          "The GPU is busy: its compute mode admits no further process. See \"nvidia-smi -q -d "
          "COMPUTE\", wait for the process that holds it, or use another device.");
    case SPEC_STATUS_HUNG:
      return spec_fail (error, SPEC_ERROR_GPU_FAILED,
          "The GPU did not finish a batch within {gpu-timeout}, so this process uses it no more.");
    case SPEC_STATUS_NO_CUFFT:
      return refuse_gpu (error,
          "cuFFT could not be loaded (%s). Install it, or use a fused FFT size.",
          spec_cuda->status_text (status));
    case SPEC_STATUS_NO_MEMORY: {
      g_autofree char *size = spec_device_format_size (SPEC_CUDA_OWN_BYTES);
      g_autofree char *need =
          g_strdup_printf ("about %s for %s, and then its batches", size, doing);
      return spec_device_report_full (error, need);
    }
    default:
      return spec_fail (error, SPEC_ERROR_GPU_FAILED, "The GPU failed while %s: %s (%s error %d).",
          doing, spec_cuda->status_text (status), status >= SPEC_CUFFT_BASE ? "cuFFT" : "CUDA",
          status % SPEC_CUFFT_BASE);
  }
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

gboolean
spec_device_report_full (GError **error, const char *need)
{
  if (!error)
    return FALSE;
  g_autofree char *free_text = spec_device_format_size (spec_device_free_bytes ());
  return spec_fail (error, SPEC_ERROR_NO_MEMORY,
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
  return g_atomic_int_get (&has_hung[device % KNOWN_DEVICES]);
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
  g_atomic_int_set (&has_hung[device % KNOWN_DEVICES], TRUE);
  return SPEC_STATUS_HUNG;
}

gboolean
spec_device_enter (SpecDeviceScope *scope, gint device, GError **error)
{
  const guint count = spec_gpu_count (error);
  if (count == 0)
    return FALSE;
  if (device < 0 || (guint) device >= count)
    return spec_fail (error, SPEC_ERROR_SETTINGS,
        "device=%d does not exist: CUDA sees %u GPU%s, numbered from 0.", device, count,
        count == 1 ? "" : "s");

  const SpecStatus status =
      spec_gpu_has_hung (device) ? SPEC_STATUS_HUNG : spec_cuda->enter (device, &scope->previous);
  if (status == SPEC_STATUS_NO_MEMORY)
    /* Without a context, CUDA cannot say how much is free. */
    return spec_fail (error, SPEC_ERROR_NO_MEMORY,
        "The GPU is out of memory: CUDA needs a few hundred MiB to start on device %d, and less "
        "is free (nvidia-smi shows what holds it).",
        device);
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

static gpointer
start_quietly (gpointer device)
{
  spec_gpu_start (GPOINTER_TO_INT (device), NULL);
  g_atomic_int_add (&early_starts[GPOINTER_TO_INT (device) % KNOWN_DEVICES], -1);
  return NULL;
}

GThread *
spec_gpu_start_early (gint device)
{
  g_atomic_int_inc (&early_starts[device % KNOWN_DEVICES]);
  GThread *thread = g_thread_try_new ("cuda-start", start_quietly, GINT_TO_POINTER (device), NULL);
  if (!thread)
    g_atomic_int_add (&early_starts[device % KNOWN_DEVICES], -1);
  return thread;
}

gboolean
spec_gpu_has_started (gint device)
{
  return g_atomic_int_get (&early_starts[device % KNOWN_DEVICES]) > 0 ||
      (!g_atomic_int_get (&is_forked) && spec_cuda->has_context (device));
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
    spec_device_report_full (error, need);
  else
    spec_fail (error, SPEC_ERROR_NO_MEMORY, "CUDA could not pin %s of memory.", need);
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

/* CUDA takes up to 64 KiB of ordinary memory along with the command, and so need not wait. It would
 * read pinned memory only later, so each piece passes through a buffer of ours. */
gboolean
spec_gpu_upload (gint device, void *to, const void *from, gsize size,
    const SpecCallerStream *caller, GError **error)
{
  const gsize most = 64 << 10;
  g_autofree void *piece = g_malloc (MIN (size, most));
  g_auto (SpecDeviceScope) scope = {0};
  gboolean is_sent = spec_device_enter (&scope, device, error);
  for (gsize done = 0; done < size && is_sent; done += most) {
    const SpecCopy copy = {
        .to = (guint8 *) to + done, .from = piece, .width = MIN (size - done, most), .rows = 1};
    memcpy (piece, (const guint8 *) from + done, copy.width);
    is_sent = spec_device_check (
        spec_cuda->copy (&copy, spec_caller_stream (caller)), "uploading", error);
  }
  return is_sent;
}

gboolean
spec_gpu_wait_for_default_stream (gint device, GError **error)
{
  g_auto (SpecDeviceScope) scope = {0};
  return spec_device_enter (&scope, device, error) &&
      spec_device_check (spec_cuda->stream_sync (SPEC_LEGACY_STREAM), "computing", error);
}

gboolean
spec_gpu_is_capturing (gint device, const SpecCallerStream *caller)
{
  /* The default stream cannot be captured. */
  g_auto (SpecDeviceScope) scope = {0};
  return caller->cuda_stream && spec_device_enter (&scope, device, NULL) &&
      spec_cuda->stream_is_capturing (caller->cuda_stream);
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

void
spec_gpu_set_cufft_folders (const char *const *folders)
{
  if (spec_cuda->set_fft_folders)
    spec_cuda->set_fft_folders (folders);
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
