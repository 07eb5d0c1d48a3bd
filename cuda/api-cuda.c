/* The API table over the CUDA runtime, which is linked statically and looks for a driver only when
 * it is first called. */
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <cufft.h>
#include <dlfcn.h>
#include <pthread.h>

#include "cuda/api.h"
#include "cuda/kernels/entries.h"

/* The cuFFT part of the API table. The library is opened when first needed, so that the plugin
 * loads without it. */

G_STATIC_ASSERT (SPEC_CUFFT_NO_MEMORY == SPEC_CUFFT_BASE + CUFFT_ALLOC_FAILED);
G_STATIC_ASSERT (SPEC_CUFFT_INTERNAL == SPEC_CUFFT_BASE + CUFFT_INTERNAL_ERROR);

#define LIBRARY "libcufft.so." G_STRINGIFY (CUFFT_VER_MAJOR)
#if CUFFT_VER_MAJOR == 11
#define PIP_PACKAGE "nvidia-cufft-cu12"
#else
#define PIP_PACKAGE "nvidia-cufft"
#endif

/* clang-format off */
#define FUNCTIONS(X) \
  X (cufftGetVersion) X (cufftCreate) X (cufftSetAutoAllocation) X (cufftMakePlan1d) \
  X (cufftSetWorkArea) X (cufftSetStream) X (cufftExecC2C) X (cufftDestroy)
/* clang-format on */

#define DECLARE(name) __typeof__ (name) *name;
static struct {
  FUNCTIONS (DECLARE)
} cufft;

static char **application_folders;

static void
set_cufft_folders (const char *const *folders)
{
  g_strfreev (application_folders);
  application_folders = g_strdupv ((char **) folders);
}

/* The folder "" stands for the loader's own search. */
static void *
open_in (const char *folder, int flags)
{
  /* The calls that we make are the same in cuFFT 11 and 12, which come with CUDA 12 and 13. So
   * either serves, but 12 only on a driver for CUDA 13. */
  const int versions[] = {CUFFT_VER_MAJOR, CUFFT_VER_MAJOR == 12 ? 11 : 12};
  int driver_version = 0;
  cudaDriverGetVersion (&driver_version);
  const gboolean is_driver_old = driver_version > 0 && driver_version < 13000;

  void *library = NULL;
  for (gsize i = 0; !library && i < G_N_ELEMENTS (versions); i++) {
    g_autofree char *path =
        g_strdup_printf ("%s%slibcufft.so.%d", folder, *folder ? "/" : "", versions[i]);
    if (versions[i] == 11 || !is_driver_old)
      library = dlopen (path, RTLD_NOW | RTLD_LOCAL | flags);
  }
  return library;
}

static void *
find_library (void)
{
  /* A toolkit's folder is often not on the loader's path. */
  const char *const system_folders[] = {"",
#ifdef SPEC_CUDA_LIBRARY_DIR
      SPEC_CUDA_LIBRARY_DIR,
#endif
      "/usr/local/cuda/lib64"};

  /* One that the process has already, such as PyTorch's, saves loading a second. */
  void *library = open_in ("", RTLD_NOLOAD);
  for (char **folder = application_folders; !library && folder && *folder; folder++)
    library = open_in (*folder, 0);
  for (gsize i = 0; !library && i < G_N_ELEMENTS (system_folders); i++)
    library = open_in (system_folders[i], 0);
  return library;
}

static gpointer
open_library (gpointer unused)
{
  void *library = find_library ();
#define LOOK_UP(name) &&(cufft.name = dlsym (library, #name))
  return GINT_TO_POINTER (library FUNCTIONS (LOOK_UP));
}

static gboolean
is_available (void)
{
  static GOnce once = G_ONCE_INIT;
  return g_once (&once, open_library, NULL) != NULL;
}

static SpecStatus
status_of (cufftResult result)
{
  return result == CUFFT_SUCCESS ? SPEC_STATUS_OK : SPEC_CUFFT_BASE + (int) result;
}

/* 0 without the library. */
static int
cufft_version (void)
{
  int version = 0;
  return is_available () && cufft.cufftGetVersion (&version) == CUFFT_SUCCESS ? version : 0;
}

static const char *
cufft_status_text (SpecStatus status)
{
  switch (status) {
    case SPEC_STATUS_NO_CUFFT:
      return LIBRARY " is not on the library path; for Python, pip has it as " PIP_PACKAGE;
    case SPEC_CUFFT_NO_MEMORY:
      return "CUFFT_ALLOC_FAILED";
    case SPEC_CUFFT_INTERNAL:
      return "CUFFT_INTERNAL_ERROR";
    case SPEC_CUFFT_BASE + CUFFT_EXEC_FAILED:
      return "CUFFT_EXEC_FAILED";
    case SPEC_CUFFT_BASE + CUFFT_SETUP_FAILED:
      return "CUFFT_SETUP_FAILED";
    case SPEC_CUFFT_BASE + CUFFT_INVALID_SIZE:
      return "CUFFT_INVALID_SIZE";
    default:
      return "see cufftResult";
  }
}

static SpecStatus
cufft_plan (guint points, guint batch, int *plan, gsize *work_bytes)
{
  if (!is_available ())
    return SPEC_STATUS_NO_CUFFT;
  cufftResult result = cufft.cufftCreate (plan);
  if (result != CUFFT_SUCCESS)
    return status_of (result);

  result = cufft.cufftSetAutoAllocation (*plan, FALSE);
  if (result == CUFFT_SUCCESS)
    result = cufft.cufftMakePlan1d (*plan, (int) points, CUFFT_C2C, (int) batch, work_bytes);
  if (result != CUFFT_SUCCESS)
    cufft.cufftDestroy (*plan);
  return status_of (result);
}

static SpecStatus
cufft_run (int plan, void *rows, void *work, SpecCudaStream *stream)
{
  cufftResult result = cufft.cufftSetStream (plan, (cudaStream_t) stream);
  if (result == CUFFT_SUCCESS && work)
    result = cufft.cufftSetWorkArea (plan, work);
  if (result == CUFFT_SUCCESS)
    result = cufft.cufftExecC2C (plan, rows, rows, CUFFT_FORWARD);
  return status_of (result);
}

static void
cufft_free (int plan)
{
  cufft.cufftDestroy (plan);
}

G_STATIC_ASSERT (SPEC_STATUS_NO_MEMORY == (int) cudaErrorMemoryAllocation);
G_STATIC_ASSERT (SPEC_STATUS_NOT_INITIALISED == (int) cudaErrorInitializationError);
G_STATIC_ASSERT (SPEC_STATUS_OLD_DRIVER == (int) cudaErrorInsufficientDriver);
G_STATIC_ASSERT (SPEC_STATUS_BUSY == (int) cudaErrorDevicesUnavailable);
G_STATIC_ASSERT (SPEC_STATUS_NO_DEVICE == (int) cudaErrorNoDevice);
G_STATIC_ASSERT (SPEC_STATUS_NO_KERNEL == (int) cudaErrorNoKernelImageForDevice);
G_STATIC_ASSERT (SPEC_STATUS_NEW_PTX == (int) cudaErrorUnsupportedPtxVersion);
G_STATIC_ASSERT (SPEC_STATUS_NOT_READY == (int) cudaErrorNotReady);
G_STATIC_ASSERT (SPEC_STATUS_LAUNCH_FAILED == (int) cudaErrorLaunchFailure);

/* What the runtime has no call for, and the calls that a live frame waits for. The driver and the
 * runtime number their errors alike. */
static struct {
  __typeof__ (cuCtxGetCurrent) *get_context;
  __typeof__ (cuCtxSetCurrent) *set_context;
  __typeof__ (cuThreadExchangeStreamCaptureMode) *exchange_capture_mode;
  __typeof__ (cuPointerGetAttributes) *describe_pointer;
  __typeof__ (cuLaunchKernel) *launch;
  __typeof__ (cuStreamQuery) *query_stream;
} driver;

static gpointer
open_driver (gpointer unused)
{
  void *library = dlopen ("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  return GINT_TO_POINTER (library && (driver.get_context = dlsym (library, "cuCtxGetCurrent")) &&
      (driver.set_context = dlsym (library, "cuCtxSetCurrent")) &&
      (driver.exchange_capture_mode = dlsym (library, "cuThreadExchangeStreamCaptureMode")) &&
      (driver.describe_pointer = dlsym (library, "cuPointerGetAttributes")) &&
      (driver.launch = dlsym (library, "cuLaunchKernel")) &&
      (driver.query_stream = dlsym (library, "cuStreamQuery")));
}

static gboolean
has_driver (void)
{
  static GOnce once = G_ONCE_INIT;
  return g_once (&once, open_driver, NULL) != NULL;
}

static void
get_versions (SpecGpuVersions *versions)
{
  *versions = (SpecGpuVersions){.runtime = CUDART_VERSION, .cufft = cufft_version ()};
  if (has_driver ())
    cudaDriverGetVersion (&versions->driver);
}

static const char *
status_text (SpecStatus status)
{
  return status < 0 || status >= SPEC_CUFFT_BASE ? cufft_status_text (status)
                                                 : cudaGetErrorString (status);
}

/* The count of devices: 0 until CUDA has started, and FORKED in a child that was made after that.
 * The plugin and the C API share this runtime, so one must not use it there if the other started
 * it. */
#define FORKED (-1)
static gint known_devices;

static void
note_fork (void)
{
  g_atomic_int_set (&known_devices, FORKED);
}

static SpecStatus
count_devices (int *count)
{
  *count = g_atomic_int_get (&known_devices);
  if (*count)
    return *count == FORKED ? SPEC_STATUS_NOT_INITIALISED : SPEC_STATUS_OK;
  const SpecStatus status =
      has_driver () ? (SpecStatus) cudaGetDeviceCount (count) : SPEC_STATUS_NO_DRIVER;
  if (status == SPEC_STATUS_OK && g_atomic_int_compare_and_exchange (&known_devices, 0, *count))
    pthread_atfork (NULL, NULL, note_fork);
  return status;
}

static gboolean
has_context (int device)
{
  void *library = dlopen ("libcuda.so.1", RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD);
  if (!library)
    return FALSE;
  __typeof__ (cuDeviceGet) *get_device = dlsym (library, "cuDeviceGet");
  __typeof__ (cuDevicePrimaryCtxGetState) *get_state =
      dlsym (library, "cuDevicePrimaryCtxGetState");
  CUdevice handle;
  unsigned flags;
  int active = 0;
  if (get_device && get_state && get_device (&handle, device) == CUDA_SUCCESS)
    get_state (handle, &flags, &active);
  dlclose (library);
  return active != 0;
}

static void
leave (const SpecThreadState *previous)
{
  CUstreamCaptureMode mode = previous->capture_mode;
  if (mode != CU_STREAM_CAPTURE_MODE_RELAXED)
    driver.exchange_capture_mode (&mode);
  if (previous->has_switched)
    driver.set_context (previous->context);
}

static SpecStatus
enter (int device, SpecThreadState *previous)
{
  /* While any thread captures a graph, a thread in the default mode may neither wait nor allocate:
   * the call fails, and so does the capture. */
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  driver.exchange_capture_mode (&mode);

  /* Every call into CUDA adds to a live frame's latency, so a thread remembers the context. */
  static _Thread_local CUcontext entered_context;
  static _Thread_local int entered_device;
  CUcontext context = NULL;
  driver.get_context (&context);
  const gboolean is_there = context && context == entered_context && device == entered_device;
  *previous = (SpecThreadState){!is_there, context, mode};
  if (is_there)
    return cudaSuccess;

  const cudaError_t status = cudaSetDevice (device);
  if (status == cudaSuccess) {
    entered_device = device;
    driver.get_context (&entered_context);
  } else {
    leave (previous);
  }
  return status;
}

static SpecStatus
describe_device (int device, SpecGpuInfo *info)
{
  struct cudaDeviceProp properties;
  const cudaError_t status = cudaGetDeviceProperties (&properties, device);
  if (status == cudaSuccess) {
    g_strlcpy (info->name, properties.name, sizeof info->name);
    info->capability = 10 * properties.major + properties.minor;
    info->multiprocessors = properties.multiProcessorCount;
  }
  return status;
}

static SpecStatus
memory_info (gsize *free_bytes, gsize *total_bytes)
{
  return cudaMemGetInfo (free_bytes, total_bytes);
}

static SpecStatus
alloc (SpecMemoryKind kind, gsize size, void **memory)
{
  return kind == SPEC_MEMORY_DEVICE
      ? cudaMalloc (memory, size)
      : cudaHostAlloc (memory, size, cudaHostAllocPortable | cudaHostAllocMapped);
}

static void
release (SpecMemoryKind kind, void *memory)
{
  if (kind == SPEC_MEMORY_DEVICE)
    cudaFree (memory);
  else
    cudaFreeHost (memory);
}

static void *
map_pinned (const void *memory, gsize size)
{
  CUpointer_attribute names[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
      CU_POINTER_ATTRIBUTE_DEVICE_POINTER, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
      CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  unsigned type = 0;
  guint8 *mapped = NULL, *start = NULL;
  gsize length = 0;
  void *values[] = {&type, &mapped, &start, &length};
  if (driver.describe_pointer (G_N_ELEMENTS (names), names, values, (CUdeviceptr) memory) !=
      CUDA_SUCCESS)
    return NULL;
  const gboolean is_whole = mapped >= start && (gsize) (mapped - start) + size <= length;
  return type == CU_MEMORYTYPE_HOST && is_whole ? mapped : NULL;
}

static cudaStream_t
native_stream (SpecCudaStream *stream)
{
  return stream ? (cudaStream_t) stream : cudaStreamPerThread;
}

static SpecStatus
stream_new (SpecCudaStream **stream)
{
  return cudaStreamCreateWithFlags ((cudaStream_t *) stream, cudaStreamNonBlocking);
}

static void
stream_free (SpecCudaStream *stream)
{
  cudaStreamDestroy (native_stream (stream));
}

static SpecStatus
stream_query (SpecCudaStream *stream)
{
  return (SpecStatus) driver.query_stream (native_stream (stream));
}

static SpecStatus
stream_sync (SpecCudaStream *stream)
{
  return cudaStreamSynchronize (native_stream (stream));
}

static SpecStatus
stream_wait (SpecCudaStream *stream, SpecCudaEvent *event)
{
  return cudaStreamWaitEvent (native_stream (stream), (cudaEvent_t) event, 0);
}

static gboolean
stream_is_capturing (SpecCudaStream *stream)
{
  enum cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  cudaStreamIsCapturing (native_stream (stream), &capture);
  return capture != cudaStreamCaptureStatusNone;
}

static SpecStatus
event_new (gboolean sleeps, SpecCudaEvent **event)
{
  return cudaEventCreateWithFlags (
      (cudaEvent_t *) event, cudaEventDisableTiming | (sleeps ? cudaEventBlockingSync : 0));
}

static void
event_free (SpecCudaEvent *event)
{
  cudaEventDestroy ((cudaEvent_t) event);
}

static SpecStatus
event_record (SpecCudaEvent *event, SpecCudaStream *stream)
{
  return cudaEventRecord ((cudaEvent_t) event, native_stream (stream));
}

static SpecStatus
event_sync (SpecCudaEvent *event)
{
  return cudaEventSynchronize ((cudaEvent_t) event);
}

static SpecStatus
copy (const SpecCopy *copy, SpecCudaStream *stream)
{
  if (copy->rows == 1)
    return cudaMemcpyAsync (
        copy->to, copy->from, copy->width, cudaMemcpyDefault, native_stream (stream));
  return cudaMemcpy2DAsync (copy->to, copy->to_pitch, copy->from, copy->from_pitch, copy->width,
      copy->rows, cudaMemcpyDefault, native_stream (stream));
}

static SpecStatus
clear (void *memory, gsize size, SpecCudaStream *stream)
{
  return cudaMemsetAsync (memory, 0, size, native_stream (stream));
}

static SpecStatus
load_kernel (int device, guint kernel, SpecKernelInfo *info)
{
  const void *entry = spec_kernel_entry (kernel);
  struct cudaFuncAttributes attributes;
  int shared_limit = 0, thread_limit = 0;
  cudaError_t status = cudaFuncGetAttributes (&attributes, entry);
  if (status == cudaSuccess)
    status = cudaGetFuncBySymbol ((cudaFunction_t *) &info->function, entry);
  if (status == cudaSuccess)
    status =
        cudaDeviceGetAttribute (&shared_limit, cudaDevAttrMaxSharedMemoryPerBlockOptin, device);
  if (status == cudaSuccess)
    status = cudaDeviceGetAttribute (&thread_limit, cudaDevAttrMaxThreadsPerMultiProcessor, device);
  if (status != cudaSuccess)
    return status;

  info->registers = attributes.numRegs;
  info->local_bytes = attributes.localSizeBytes;
  info->resident_blocks = 0;
  info->occupancy = 0;
  if (info->threads > attributes.maxThreadsPerBlock || info->shared_bytes > (gsize) shared_limit)
    return cudaSuccess;

  /* Always the card's limit: elements share the kernel, so none may lower it for another. */
  status = cudaFuncSetAttribute (entry, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_limit);
  if (status == cudaSuccess)
    status = cudaOccupancyMaxActiveBlocksPerMultiprocessor (
        &info->resident_blocks, entry, info->threads, info->shared_bytes);
  info->occupancy = (double) info->resident_blocks * info->threads / thread_limit;
  return status;
}

static SpecStatus
launch (const SpecLaunch *launch, SpecCudaStream *stream)
{
  void *args[] = {launch->args};
  return (SpecStatus) driver.launch (launch->function, launch->blocks, launch->segments, 1,
      launch->threads, 1, 1, launch->shared_bytes, native_stream (stream), args, NULL);
}

__attribute__ ((visibility ("default"))) const SpecCudaApi spec_cuda_native = {
    .get_versions = get_versions,
    .status_text = status_text,
    .count_devices = count_devices,
    .has_context = has_context,
    .enter = enter,
    .leave = leave,
    .describe_device = describe_device,
    .memory_info = memory_info,
    .alloc = alloc,
    .release = release,
    .map_pinned = map_pinned,
    .stream_new = stream_new,
    .stream_free = stream_free,
    .stream_query = stream_query,
    .stream_sync = stream_sync,
    .stream_wait = stream_wait,
    .stream_is_capturing = stream_is_capturing,
    .event_new = event_new,
    .event_free = event_free,
    .event_record = event_record,
    .event_sync = event_sync,
    .copy = copy,
    .clear = clear,
    .load_kernel = load_kernel,
    .launch = launch,
    .fft_plan = cufft_plan,
    .fft_run = cufft_run,
    .fft_free = cufft_free,
    .set_fft_folders = set_cufft_folders,
};
