#include "engine/base/workers.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CGROUP_ROOT "/sys/fs/cgroup"

/* The number in the given space-separated field of a file, or 0. */
static gint64
read_field (const char *folder, const char *name, guint field)
{
  g_autofree char *path = g_build_filename (folder, name, NULL);
  g_autofree char *text = NULL;
  if (!g_file_get_contents (path, &text, NULL, NULL))
    return 0;
  g_auto (GStrv) fields = g_strsplit (text, " ", -1);
  return field < g_strv_length (fields) ? g_ascii_strtoll (fields[field], NULL, 10) : 0;
}

static guint
apply_quota (guint cores, gint64 quota, gint64 period)
{
  return quota > 0 && period > 0 ? MIN (cores, (quota + period - 1) / period) : cores;
}

/* A group's quota binds everything below it, so this climbs to the root. */
static guint
apply_group (guint cores, const char *mount, char *group)
{
  for (;;) {
    g_autofree char *folder = g_build_filename (CGROUP_ROOT, mount, group, NULL);
    cores =
        apply_quota (cores, read_field (folder, "cpu.max", 0), read_field (folder, "cpu.max", 1));
    cores = apply_quota (cores, read_field (folder, "cpu.cfs_quota_us", 0),
        read_field (folder, "cpu.cfs_period_us", 0));
    char *last_slash = strrchr (group, '/');
    if (!last_slash)
      return cores;
    *last_slash = '\0';
  }
}

/* Each line is "id:controllers:group"; version 2 lists no controllers. */
static guint
apply_cgroups (guint cores)
{
  g_autofree char *text = NULL;
  if (!g_file_get_contents ("/proc/self/cgroup", &text, NULL, NULL))
    return cores;

  g_auto (GStrv) lines = g_strsplit (text, "\n", -1);
  for (char **line = lines; *line; line++) {
    g_auto (GStrv) fields = g_strsplit (*line, ":", 3);
    if (g_strv_length (fields) == 3 && (!*fields[1] || strstr (fields[1], "cpu")))
      cores = apply_group (cores, fields[1], fields[2]);
  }
  return cores;
}

static guint
count_allowed_cores (void)
{
  cpu_set_t allowed;
  if (sched_getaffinity (getpid (), sizeof allowed, &allowed) != 0)
    return g_get_num_processors ();
  return CPU_COUNT (&allowed);
}

guint
spec_usable_cores (void)
{
  static gint known;
  guint cores = g_atomic_int_get (&known);
  if (cores == 0) {
    cores = apply_cgroups (count_allowed_cores ());
    g_atomic_int_set (&known, cores);
  }
  return cores;
}

/* More callers than this at once leave no core for a helper, so the rest work alone. */
#define MAX_CALLS 16

/* Bridges the gap between calls made back to back; waking a sleeper takes about 50 us. */
#define SPIN_MICROSECONDS 200

/* A counter that threads can wait on. */
typedef struct {
  atomic_uint count;
  atomic_uint sleepers;
} Signal;

/* Calls are static, so a helper may look at one that has just ended. It reads the plain fields
 * only after taking a seat, and the caller stays until every seat taken is given up. */
typedef struct {
  _Alignas(64) atomic_bool in_use;
  atomic_uint free_seats;
  atomic_uint next_task;
  Signal departures;
  SpecTaskFunc func;
  gpointer data;
  guint tasks;
} Call;

static struct {
  Call calls[MAX_CALLS];
  Signal offers;
  atomic_uint helpers;
  atomic_bool forked;
} pool;

static inline void
relax (void)
{
#if defined(__x86_64__)
  __builtin_ia32_pause ();
#elif defined(__aarch64__)
  __asm__ volatile("yield");
#endif
}

static void
signal_raise (Signal *signal, guint threads_to_wake)
{
  atomic_fetch_add (&signal->count, 1);
  if (atomic_load (&signal->sleepers) > 0)
    syscall (SYS_futex, &signal->count, FUTEX_WAKE_PRIVATE, threads_to_wake, NULL, NULL, 0);
}

/* Whether the count moved on from `seen` before the deadline. */
static gboolean
signal_spin (Signal *signal, guint seen, gint64 deadline)
{
  while (g_get_monotonic_time () < deadline) {
    for (guint i = 0; i < 32; i++) {
      if (atomic_load (&signal->count) != seen)
        return TRUE;
      relax ();
    }
    /* On a busy machine, the thread that we wait for may need this very core. */
    sched_yield ();
  }
  return FALSE;
}

/* Waits for the count to move on from `seen`, but may return sooner. */
static void
signal_wait (Signal *signal, guint seen, gint64 spin_deadline)
{
  if (signal_spin (signal, seen, spin_deadline))
    return;
  atomic_fetch_add (&signal->sleepers, 1);
  syscall (SYS_futex, &signal->count, FUTEX_WAIT_PRIVATE, seen, NULL, NULL, 0);
  atomic_fetch_sub (&signal->sleepers, 1);
}

static gint64
new_spin_deadline (void)
{
  return g_get_monotonic_time () + SPIN_MICROSECONDS;
}

static void
run_tasks (Call *call, guint worker)
{
  for (guint task; (task = atomic_fetch_add (&call->next_task, 1)) < call->tasks;)
    call->func (call->data, task, worker);
}

static gboolean
help (Call *call)
{
  guint seat = atomic_load (&call->free_seats);
  while (seat > 0 && !atomic_compare_exchange_weak (&call->free_seats, &seat, seat - 1))
    continue;
  if (seat == 0)
    return FALSE;

  run_tasks (call, seat);
  signal_raise (&call->departures, 1);
  return TRUE;
}

static void *
helper_main (void *unused)
{
  pthread_setname_np (pthread_self (), "spec-worker");
  /* Only work earns more spinning, so helpers that calls have no seat for fall asleep. */
  gint64 spin_deadline = 0;
  for (;;) {
    const guint seen = atomic_load (&pool.offers.count);
    for (guint i = 0; i < MAX_CALLS; i++) {
      if (help (&pool.calls[i]))
        spin_deadline = new_spin_deadline ();
    }
    signal_wait (&pool.offers, seen, spin_deadline);
  }
  return NULL;
}

static void
note_fork (void)
{
  atomic_store (&pool.forked, TRUE);
}

/* The application's signals stay with its own threads. Where a thread cannot start, callers do
 * its share. */
static void
start_helper (void)
{
  sigset_t all;
  sigset_t before;
  pthread_t thread;

  sigfillset (&all);
  pthread_sigmask (SIG_SETMASK, &all, &before);
  if (pthread_create (&thread, NULL, helper_main, NULL) == 0)
    pthread_detach (thread);
  pthread_sigmask (SIG_SETMASK, &before, NULL);
}

static void
ensure_helpers (guint wanted)
{
  guint started = atomic_load (&pool.helpers);
  while (started < wanted) {
    if (!atomic_compare_exchange_weak (&pool.helpers, &started, started + 1))
      continue;
    if (started++ == 0)
      pthread_atfork (NULL, NULL, note_fork);
    start_helper ();
  }
}

static Call *
claim_call (void)
{
  if (atomic_load (&pool.forked))
    return NULL;
  for (guint i = 0; i < MAX_CALLS; i++) {
    if (!atomic_exchange (&pool.calls[i].in_use, TRUE))
      return &pool.calls[i];
  }
  return NULL;
}

static void
await_helpers (Call *call, guint seated)
{
  const gint64 spin_deadline = new_spin_deadline ();
  for (guint left; (left = atomic_load (&call->departures.count)) < seated;)
    signal_wait (&call->departures, left, spin_deadline);
}

void
spec_workers_run (SpecTaskFunc func, gpointer data, guint tasks, guint threads)
{
  threads = MIN (threads, tasks);
  if (threads > 1)
    threads = MIN (threads, spec_usable_cores ());
  Call *call = threads > 1 ? claim_call () : NULL;
  if (!call) {
    for (guint task = 0; task < tasks; task++)
      func (data, task, 0);
    return;
  }

  const guint seats = threads - 1;
  call->func = func;
  call->data = data;
  call->tasks = tasks;
  atomic_store (&call->next_task, 0);
  atomic_store (&call->departures.count, 0);
  atomic_store (&call->free_seats, seats);
  signal_raise (&pool.offers, seats);
  ensure_helpers (seats);

  run_tasks (call, 0);
  await_helpers (call, seats - atomic_exchange (&call->free_seats, 0));
  atomic_store (&call->in_use, FALSE);
}

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define LINE_BYTES ((gsize) 64)
#define PAGE_BYTES ((gsize) 4096)

/* About 10 us of work, so that threads finish together. */
#define PIECE_BYTES ((gsize) 64 * 1024)

/* A smaller copy is over before a helper has woken. */
#define MIN_SHARED_BYTES ((gsize) 512 * 1024)

/* Memory is saturated by then. */
#define MAX_CHOSEN_THREADS 12

typedef struct {
  guint8 *to; /* aligned to a cache line */
  const guint8 *from;
} Copy;

#ifdef __SSE2__
static inline void
stream_line (guint8 *to, const guint8 *from)
{
  for (gsize i = 0; i < LINE_BYTES; i += sizeof (__m128i))
    _mm_stream_si128 ((__m128i *) (to + i), _mm_loadu_si128 ((const __m128i *) (from + i)));
}
#endif

/* Non-temporal stores save reading the destination first. The hardware prefetches page by page,
 * so walking several pages together keeps more reads in flight. */
void
spec_copy_uncached (guint8 *to, const guint8 *from, gsize size)
{
  gsize done = 0;
#ifdef __SSE2__
  const gsize group_bytes = 4 * PAGE_BYTES;
  done = MIN (-(guintptr) to % LINE_BYTES, size);
  memcpy (to, from, done);
  for (; done + group_bytes <= size; done += group_bytes) {
    for (gsize line = done; line < done + PAGE_BYTES; line += LINE_BYTES) {
      for (gsize at = line; at < line + group_bytes; at += PAGE_BYTES)
        stream_line (to + at, from + at);
    }
  }
  for (; done + LINE_BYTES <= size; done += LINE_BYTES)
    stream_line (to + done, from + done);
  _mm_sfence ();
#endif
  memcpy (to + done, from + done, size - done);
}

static void
copy_piece (gpointer data, guint piece, guint worker)
{
  const Copy *copy = data;
  spec_copy_uncached (
      copy->to + piece * PIECE_BYTES, copy->from + piece * PIECE_BYTES, PIECE_BYTES);
}

/* Leaves a quarter of the cores to the rest of the pipeline. */
static guint
choose_threads (void)
{
  const guint cores = spec_usable_cores ();
  return MIN (cores - cores / 4, MAX_CHOSEN_THREADS);
}

void
spec_workers_copy (void *to, const void *from, gsize size, guint threads)
{
  if (size < MIN_SHARED_BYTES) {
    if (size > 0)
      memcpy (to, from, size);
    return;
  }

  const gsize head = -(guintptr) to % LINE_BYTES;
  const gsize pieces = (size - head) / PIECE_BYTES;
  const gsize body = pieces * PIECE_BYTES;
  Copy copy = {(guint8 *) to + head, (const guint8 *) from + head};

  memcpy (to, from, head);
  spec_workers_run (copy_piece, &copy, pieces, threads ? threads : choose_threads ());
  memcpy (copy.to + body, copy.from + body, size - head - body);
}

/* Linux has had this since 5.14. On an older one, the pages come as they are written. */
#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

typedef struct {
  guint8 *start;
  guint8 *end;
} Pages;

static void
map_huge_page (gpointer data, guint number, guint worker)
{
  const Pages *pages = data;
  guint8 *huge =
      pages->start - (guintptr) pages->start % SPEC_HUGE_PAGE_BYTES + number * SPEC_HUGE_PAGE_BYTES;
  guint8 *start = MAX (huge, pages->start);
  madvise (start, MIN (huge + SPEC_HUGE_PAGE_BYTES, pages->end) - start, MADV_POPULATE_WRITE);
}

void
spec_workers_map (void *memory, gsize size, guint threads)
{
  Pages pages = {(guint8 *) memory - (guintptr) memory % getpagesize (), (guint8 *) memory + size};
  const gsize span = (guintptr) memory % SPEC_HUGE_PAGE_BYTES + size;
  spec_workers_run (map_huge_page, &pages, (span + SPEC_HUGE_PAGE_BYTES - 1) / SPEC_HUGE_PAGE_BYTES,
      threads ? threads : G_MAXUINT);
}
