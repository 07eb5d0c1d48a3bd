#include <gst/check/gstcheck.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/base/workers.h"
#include "tests/support/suite.h"

#define MAX_TASKS 50
#define MAX_THREADS 5

/* Plain counters, so that ThreadSanitizer checks the pool's ordering too. */
typedef struct {
  guint threads;
  guint runs[MAX_TASKS];
  guint runs_by_worker[MAX_THREADS];
} Tally;

static void
count_task (gpointer data, guint task, guint worker)
{
  Tally *tally = data;
  g_assert_cmpuint (worker, <, tally->threads);
  const guint before = tally->runs_by_worker[worker];
  if (task == 7)
    g_thread_yield ();
  tally->runs_by_worker[worker] = before + 1;
  tally->runs[task]++;
}

static gpointer
call_repeatedly (gpointer unused)
{
  for (guint call = 0; call < 200; call++) {
    const guint tasks = call % (MAX_TASKS + 1);
    Tally tally = {.threads = call % MAX_THREADS + 1};
    spec_workers_run (count_task, &tally, tasks, tally.threads);

    guint total = 0;
    for (guint worker = 0; worker < MAX_THREADS; worker++)
      total += tally.runs_by_worker[worker];
    g_assert_cmpuint (total, ==, tasks);
    for (guint task = 0; task < MAX_TASKS; task++)
      g_assert_cmpuint (tally.runs[task], ==, task < tasks);
  }
  return NULL;
}

GST_START_TEST (many_callers_run_each_task_once)
{
  GThread *callers[24];
  for (guint i = 0; i < G_N_ELEMENTS (callers); i++)
    callers[i] = g_thread_new ("caller", call_repeatedly, NULL);
  for (guint i = 0; i < G_N_ELEMENTS (callers); i++)
    g_thread_join (callers[i]);
}
GST_END_TEST

static void
meet (gpointer data, guint task, guint worker)
{
  gint *arrived = data;
  g_atomic_int_inc (arrived);
  while (g_atomic_int_get (arrived) < (gint) MIN (spec_usable_cores (), 2))
    g_usleep (100);
}

/* Each call ends only once two threads are in it. */
GST_START_TEST (idle_helpers_sleep_and_wake)
{
  for (guint call = 0; call < 3; call++) {
    gint arrived = 0;
    spec_workers_run (meet, &arrived, 2, 2);
    const clock_t before = clock ();
    g_usleep (100000);
    fail_unless (clock () - before < CLOCKS_PER_SEC / 20);
  }
}
GST_END_TEST

GST_START_TEST (forked_child_works_alone)
{
  call_repeatedly (NULL);
  const pid_t child = fork ();
  if (child == 0) {
    call_repeatedly (NULL);
    _exit (0);
  }
  int status;
  fail_unless_equals_int (waitpid (child, &status, 0), child);
  fail_unless_equals_int (status, 0);
}
GST_END_TEST

GST_START_TEST (copies_any_size_and_alignment)
{
  static const gsize sizes[] = {0, 1, 524287, 524288, 524289, 3000001};
  for (guint i = 0; i < G_N_ELEMENTS (sizes); i++) {
    const gsize size = sizes[i];
    g_autofree guint8 *from = g_malloc (size + 1);
    for (gsize at = 0; at <= size; at++)
      from[at] = 1 + at % 251;
    for (guint offset = 1; offset <= 64; offset += 21) {
      g_autofree guint8 *to = g_malloc0 (offset + size + 1);
      spec_workers_copy (to + offset, from + 1, size, offset % 4);
      fail_unless (memcmp (to + offset, from + 1, size) == 0, "%zu bytes at %u", size, offset);
      fail_unless (to[offset - 1] == 0 && to[offset + size] == 0);
    }
  }
}
GST_END_TEST

static Suite *
workers_suite (void)
{
  Suite *suite = suite_create ("cpu-workers");
  TCase *tests = tcase_create ("general");
  suite_add_tcase (suite, tests);
  tcase_set_timeout (tests, 120);
  tcase_add_test (tests, many_callers_run_each_task_once);
  tcase_add_test (tests, idle_helpers_sleep_and_wake);
  tcase_add_test (tests, forked_child_works_alone);
  tcase_add_test (tests, copies_any_size_and_alignment);
  return suite;
}

SPEC_CHECK_MAIN (workers)
