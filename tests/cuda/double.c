/* The double's devices and launches. */
#include "cuda/kernel-table.h"
#include "cuda/kernels/args.h"
#include "tests/cuda/double-kernels.h"
#include "tests/cuda/double-parts.h"

SpecDoubleMachine spec_double_machine;
GRecMutex spec_double_lock;
SpecDoubleUse spec_double_counts;

typedef struct {
  SpecLaunch launch;
  guint64 args[4096 / sizeof (guint64)]; /* as much as a launch may have */
} Launch;

static void
get_versions (SpecGpuVersions *versions)
{
  const int driver = spec_double_machine.start_status == SPEC_STATUS_OLD_DRIVER ? 12020 : 13000;
  *versions = (SpecGpuVersions){
      .driver = spec_double_machine.start_status == SPEC_STATUS_NO_DRIVER ? 0 : driver,
      .runtime = 13000,
      .cufft = spec_double_machine.has_cufft ? 12000 : 0};
}

static const char *
status_text (SpecStatus status)
{
  return "a failure of the test double";
}

static SpecStatus
count_devices (int *count)
{
  *count = spec_double_machine.devices;
  return spec_double_machine.start_status;
}

static gboolean
has_context (int device)
{
  return g_atomic_int_get (&spec_double_machine.has_started);
}

static SpecStatus
enter (int device, SpecThreadState *previous)
{
  g_assert_cmpint (device, <, spec_double_machine.devices);
  g_atomic_int_set (&spec_double_machine.has_started, TRUE);
  return spec_double_machine.has_room_for_context ? SPEC_STATUS_OK : SPEC_STATUS_NO_MEMORY;
}

static void
leave (const SpecThreadState *previous)
{
}

static SpecStatus
describe_device (int device, SpecGpuInfo *info)
{
  g_strlcpy (info->name, "Test double", sizeof info->name);
  info->capability = 90;
  info->multiprocessors = 1;
  return SPEC_STATUS_OK;
}

static SpecStatus
load_kernel (int device, guint kernel, SpecKernelInfo *info)
{
  /* One block at a time, so that small jobs already take several sets a block. */
  info->resident_blocks = info->shared_bytes <= spec_double_machine.shared_limit;
  info->function = GUINT_TO_POINTER (kernel + 1);
  info->occupancy = info->resident_blocks;
  return spec_double_machine.has_kernels ? SPEC_STATUS_OK : SPEC_STATUS_NO_KERNEL;
}

static void
run_launch (void *data)
{
  const Launch *queued = data;
  const gsize shared_bytes = queued->launch.shared_bytes;
  g_autofree float *shared = g_malloc (MAX (shared_bytes, 1));
  /* Last block first, on shared memory full of NaN: nothing may rely on either. */
  const guint blocks = queued->launch.blocks;
  for (guint block = blocks * queued->launch.segments; block-- > 0;) {
    memset (shared, 0xff, shared_bytes);
    spec_double_run_block (
        queued->launch.kernel, &queued->args, block / blocks, block % blocks, shared);
  }
}

#define ARGUMENTS_SIZE(id, function, arguments, threads, registers) sizeof (arguments),

static SpecStatus
launch (const SpecLaunch *launch, SpecCudaStream *stream)
{
  static const gsize sizes[] = {SPEC_LISTED_KERNELS (ARGUMENTS_SIZE) sizeof (SpecFusedArgs)};
  g_assert_cmpuint (GPOINTER_TO_UINT (launch->function), ==, launch->kernel + 1);
  g_assert_cmpuint (launch->blocks, >, 0);
  g_assert_true (launch->segments >= 1 && launch->segments <= SPEC_MAX_SEGMENTS);
  g_assert_cmpuint (launch->threads, <=, spec_kernel_needs (launch->kernel).threads);
  g_assert_cmpuint (launch->shared_bytes, <=, spec_double_machine.shared_limit);

  g_autoptr (GRecMutexLocker) locker = g_rec_mutex_locker_new (&spec_double_lock);
  Launch queued = {.launch = *launch};
  const gsize size = sizes[MIN (launch->kernel, SPEC_KERNEL_FIRST_FUSED)];
  g_assert_cmpuint (size, <=, sizeof queued.args);
  memcpy (queued.args, launch->args, size);
  spec_double_enqueue (stream, run_launch, &queued, sizeof queued);
  spec_double_counts.launches++;
  return SPEC_STATUS_OK;
}

void
spec_double_install (void)
{
  static SpecCudaApi api = {.get_versions = get_versions,
      .status_text = status_text,
      .count_devices = count_devices,
      .has_context = has_context,
      .enter = enter,
      .leave = leave,
      .describe_device = describe_device,
      .load_kernel = load_kernel,
      .launch = launch};
  spec_double_add_streams (&api);
  spec_double_add_memory (&api);
  spec_double_add_fft (&api);
  spec_cuda = &api;
  spec_double_machine = (SpecDoubleMachine){.devices = 1,
      .has_started = TRUE,
      .has_cufft = TRUE,
      .has_kernels = TRUE,
      .has_room_for_context = TRUE,
      .shared_limit = 227 << 10,
      .device_capacity = (gsize) 16 << 30,
      .largest_block = G_MAXSIZE,
      .pinned_capacity = (gsize) 16 << 30};
  spec_double_counts.peak_device_bytes = spec_double_counts.device_bytes;
}

SpecDoubleUse
spec_double_use (void)
{
  g_autoptr (GRecMutexLocker) locker = g_rec_mutex_locker_new (&spec_double_lock);
  return spec_double_counts;
}
