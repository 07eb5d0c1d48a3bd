#include "tests/robustness/injector.h"

#include "tests/robustness/cases.h"

typedef enum {
  TAKES_NOTHING,
  TAKES_MEMORY,
} Appetite;

static const SpecCudaApi *inner;
static _Thread_local gboolean thread_is_spared;
static gint is_armed;

static GMutex lock;
static SpecFault fault;
static guint calls;
static guint mappings;
static const char *first_failed;
static SpecLedger ledger;
static GHashTable *sizes;

static SpecStatus
inject (const char *name, Appetite appetite)
{
  if (thread_is_spared || !g_atomic_int_get (&is_armed))
    return SPEC_STATUS_OK;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  if (fault.lacks_memory && appetite == TAKES_NOTHING)
    return SPEC_STATUS_OK;
  if (++calls != fault.call && !(first_failed && fault.is_permanent))
    return SPEC_STATUS_OK;

  if (!first_failed)
    first_failed = name;
  if (g_str_has_prefix (name, "fft"))
    return fault.lacks_memory ? SPEC_CUFFT_NO_MEMORY : SPEC_CUFFT_INTERNAL;
  return fault.lacks_memory ? SPEC_STATUS_NO_MEMORY : SPEC_STATUS_LAUNCH_FAILED;
}

static void
note_handles (gint change)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  ledger.handles += change;
  ledger.allocations += change > 0;
}

#define FALLIBLE(name, ...) FALLIBLE_AS (name, name, __VA_ARGS__)
#define FALLIBLE_AS(function, name, appetite, handles, parameters, arguments)                      \
  static SpecStatus function parameters                                                            \
  {                                                                                                \
    SpecStatus status = inject (#name, appetite);                                                  \
    if (status == SPEC_STATUS_OK)                                                                  \
      status = inner->name arguments;                                                              \
    if (status == SPEC_STATUS_OK && (handles))                                                     \
      note_handles (handles);                                                                      \
    return status;                                                                                 \
  }

/* Like CUDA on a full card, a failure leaves rubbish in the handle. */
#define MAKES_HANDLE(name, parameters, arguments, handle)                                          \
  FALLIBLE_AS (try_##name, name, TAKES_MEMORY, 1, parameters, arguments)                           \
  static SpecStatus name parameters                                                                \
  {                                                                                                \
    const SpecStatus status = try_##name arguments;                                                \
    if (status != SPEC_STATUS_OK)                                                                  \
      *(handle) = GINT_TO_POINTER (-1);                                                            \
    return status;                                                                                 \
  }

#define FREES_HANDLE(name, type)                                                                   \
  static void name (type handle)                                                                   \
  {                                                                                                \
    inner->name (handle);                                                                          \
    note_handles (-1);                                                                             \
  }

/* clang-format off */
FALLIBLE (count_devices, TAKES_NOTHING, 0, (int *count), (count))
FALLIBLE (enter, TAKES_NOTHING, 0, (int device, SpecThreadState *previous), (device, previous))
FALLIBLE (describe_device, TAKES_NOTHING, 0, (int device, SpecGpuInfo *info), (device, info))
FALLIBLE (memory_info, TAKES_NOTHING, 0, (gsize *free_bytes, gsize *total), (free_bytes, total))
FALLIBLE (stream_wait, TAKES_NOTHING, 0, (SpecCudaStream *s, SpecCudaEvent *e), (s, e))
FALLIBLE (event_record, TAKES_NOTHING, 0, (SpecCudaEvent *e, SpecCudaStream *s), (e, s))
FALLIBLE (event_sync, TAKES_NOTHING, 0, (SpecCudaEvent *event), (event))
FALLIBLE (copy, TAKES_NOTHING, 0, (const SpecCopy *what, SpecCudaStream *s), (what, s))
FALLIBLE (clear, TAKES_NOTHING, 0, (void *memory, gsize size, SpecCudaStream *s), (memory, size, s))
FALLIBLE (load_kernel, TAKES_MEMORY, 0, (int device, guint kernel, SpecKernelInfo *info),
    (device, kernel, info))
FALLIBLE (launch, TAKES_MEMORY, 0, (const SpecLaunch *what, SpecCudaStream *s), (what, s))
FALLIBLE (fft_plan, TAKES_MEMORY, 1, (guint points, guint batch, int *plan, gsize *work_bytes),
    (points, batch, plan, work_bytes))
FALLIBLE (fft_run, TAKES_MEMORY, 0, (int plan, void *rows, void *work, SpecCudaStream *s),
    (plan, rows, work, s))
MAKES_HANDLE (stream_new, (SpecCudaStream **stream), (stream), stream)
MAKES_HANDLE (event_new, (gboolean sleeps, SpecCudaEvent **e), (sleeps, e), e)
FREES_HANDLE (stream_free, SpecCudaStream *)
FREES_HANDLE (event_free, SpecCudaEvent *)
FREES_HANDLE (fft_free, int)
/* clang-format on */

/* A real one fails only on a broken context, where nothing runs any further. */
static SpecStatus
stream_sync (SpecCudaStream *stream)
{
  const SpecStatus status = inner->stream_sync (stream);
  return status == SPEC_STATUS_OK ? inject (__func__, TAKES_NOTHING) : status;
}

/* A spin counts as one call. */
static SpecStatus
stream_query (SpecCudaStream *stream)
{
  const SpecStatus status = inner->stream_query (stream);
  return status == SPEC_STATUS_OK ? inject (__func__, TAKES_NOTHING) : status;
}

static void *
map_pinned (const void *memory, gsize size)
{
  if (g_atomic_int_get (&is_armed)) {
    g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
    if (fault.forces_copies && mappings++ % 3 == 0)
      return NULL;
  }
  return inject (__func__, TAKES_NOTHING) ? NULL : inner->map_pinned (memory, size);
}

static void
note_bytes (SpecMemoryKind kind, gint64 change)
{
  if (kind == SPEC_MEMORY_DEVICE) {
    ledger.device_bytes += change;
    ledger.device_blocks += change > 0 ? 1 : -1;
    ledger.peak_device_bytes = MAX (ledger.peak_device_bytes, ledger.device_bytes);
  } else {
    ledger.pinned_bytes += change;
  }
}

static SpecStatus
alloc (SpecMemoryKind kind, gsize size, void **memory)
{
  SpecStatus status = inject (__func__, TAKES_MEMORY);
  if (status == SPEC_STATUS_OK)
    status = inner->alloc (kind, size, memory);
  if (status != SPEC_STATUS_OK)
    return status;

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  g_hash_table_insert (sizes, *memory, GSIZE_TO_POINTER (size));
  note_bytes (kind, size);
  ledger.allocations++;
  return status;
}

static void
release (SpecMemoryKind kind, void *memory)
{
  g_mutex_lock (&lock);
  note_bytes (kind, -(gint64) GPOINTER_TO_SIZE (g_hash_table_lookup (sizes, memory)));
  spec_expect (g_hash_table_remove (sizes, memory), "freed memory that was not held");
  g_mutex_unlock (&lock);
  inner->release (kind, memory);
}

void
spec_injector_install (void)
{
  static SpecCudaApi api;
  inner = spec_cuda;
  sizes = g_hash_table_new (NULL, NULL);
  /* In the table's order and without names, so that a call added to it cannot be left out. */
  api = (SpecCudaApi){inner->get_versions, inner->status_text, count_devices, inner->has_context,
      enter, inner->leave, describe_device, memory_info, alloc, release, map_pinned, stream_new,
      stream_free, stream_query, stream_sync, stream_wait, inner->stream_is_capturing, event_new,
      event_free, event_record, event_sync, copy, clear, load_kernel, launch, fft_plan, fft_run,
      fft_free, inner->set_fft_folders};
  spec_cuda = &api;
}

const SpecCudaApi *
spec_injector_get_inner (void)
{
  return inner;
}

void
spec_injector_arm (SpecFault next)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  fault = next;
  calls = mappings = 0;
  first_failed = NULL;
  g_atomic_int_set (&is_armed, TRUE);
}

const char *
spec_injector_disarm (void)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  g_atomic_int_set (&is_armed, FALSE);
  return g_steal_pointer (&first_failed);
}

guint
spec_injector_count_calls (void)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  return calls;
}

void
spec_injector_spare_thread (gboolean is_spared)
{
  thread_is_spared = is_spared;
}

SpecLedger
spec_injector_read_ledger (void)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  const SpecLedger read = ledger;
  ledger.peak_device_bytes = ledger.device_bytes;
  return read;
}

void
spec_injector_expect_nothing_held (void)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  spec_expect (ledger.device_bytes == 0 && ledger.pinned_bytes == 0 && ledger.handles == 0,
      "leaked %" G_GINT64_FORMAT " device bytes, %" G_GINT64_FORMAT " pinned bytes and %d handles",
      ledger.device_bytes, ledger.pinned_bytes, ledger.handles);
  ledger = (SpecLedger){0};
}
