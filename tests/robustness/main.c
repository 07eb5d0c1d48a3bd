/* Full, failing and crowded GPUs, endless streams and random pipelines, on the back end that the
 * environment names. `-l` lists the cases, `-r PREFIX` picks some. The thorough run has them at
 * their full size:
 *
 *   /long      Buffers of 20 to 110 million F64 samples, and then ten times as many, in 64 MiB. Six
 *              hours in tiny and huge buffers. Batches of over 2^16 frames and of over 2^31 points.
 *              A run of 4.4 billion samples.
 *   /card      204 runs of 1 to 100 channels with 1%, 30 MB, 5 MB or nothing free. No room for a
 *              context, free memory in single pages, and a neighbour that takes all the rest.
 *   /limits    Small, large and prime sizes.
 *   /churn     1,000 changes of settings, 500 starts and stops, and 2,000 sizes of buffer.
 *   /streams   256 streams.
 *   /faults    Every call fails, once or from then on. The suite `gpu` also has a real fault, and
 *              tests/element/hang.c a hang.
 *   /property  10,000 rounds.
 *
 * The last two, and the changes and restarts of /churn, compare every value with the reference.
 * The others compare the first frame, the last, and some between. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "gst/elements/elements.h"
#include "tests/cuda/double.h"
#include "tests/robustness/cases.h"
#include "tests/robustness/injector.h"

#define MOST_COMPLAINTS 12
#define DOUBLE_CAPACITY (256 * MIB)

typedef struct {
  GTestDataFunc function;
  gconstpointer data;
} Case;

static GPtrArray *cases;
static guint cases_run;
static GMutex lock;
static char doing[1024];
static gint complaints;

void
spec_doing (const char *format, ...)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  va_list arguments;
  va_start (arguments, format);
  g_vsnprintf (doing, sizeof doing, format, arguments);
  va_end (arguments);
  alarm (spec_on_real_gpu () ? 60 : 300);
}

static void
report_hang (int signal_number)
{
  static const char headline[] = "\nBail out! Hung at: ";
  const gboolean said = write (STDOUT_FILENO, headline, sizeof headline - 1) > 0 &&
      write (STDOUT_FILENO, doing, strlen (doing)) >= 0;
  _exit (said ? EXIT_FAILURE : 2);
}

gboolean
spec_expect (gboolean holds, const char *format, ...)
{
  if (holds || g_atomic_int_add (&complaints, 1) >= MOST_COMPLAINTS)
    return holds;
  va_list arguments;
  va_start (arguments, format);
  g_autofree char *text = g_strdup_vprintf (format, arguments);
  va_end (arguments);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  g_print ("# FAILED: %s: %s\n", doing, text);
  return FALSE;
}

gboolean
spec_case_has_failed (void)
{
  return g_atomic_int_get (&complaints) > 0;
}

static void
run_case (gconstpointer data)
{
  const Case *test = data;
  const gint64 start = g_get_monotonic_time ();
  cases_run++;
  g_atomic_int_set (&complaints, 0);
  spec_doing ("%s", g_test_get_path ());
  test->function (test->data);
  spec_injector_expect_nothing_held ();
  if (spec_seconds_since (start) > 1)
    g_test_message ("took %.1f s", spec_seconds_since (start));
  if (spec_case_has_failed ())
    g_test_fail ();
}

void
spec_add_case (GTestDataFunc function, gconstpointer data, const char *path_format, ...)
{
  va_list arguments;
  va_start (arguments, path_format);
  g_autofree char *path = g_strdup_vprintf (path_format, arguments);
  va_end (arguments);
  const Case test = {function, data};
  g_ptr_array_add (cases, g_memdup2 (&test, sizeof test));
  g_test_add_data_func (path, cases->pdata[cases->len - 1], run_case);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_set_nonfatal_assertions ();
  signal (SIGALRM, report_hang);

  /* The only child is the one that must find no room to start CUDA. */
  if (!g_test_subprocess ())
    spec_test_start ();
  if (spec_test_on_double ()) {
    spec_double_install ();
    spec_double_machine.device_capacity = SIZED (DOUBLE_CAPACITY, 8 * DOUBLE_CAPACITY);
  }
  spec_injector_install ();
  gst_init (NULL, NULL);
  if (!spec_elements_register (NULL))
    g_error ("The elements cannot be registered.");

  GList *tracers = gst_tracing_get_active_tracers ();
  if (g_getenv ("GST_TRACERS") && !tracers)
    g_error ("GST_TRACERS names no tracer that is installed.");
  g_list_free_full (tracers, gst_object_unref);

  cases = g_ptr_array_new_with_free_func (g_free);
  add_limit_cases ();
  add_long_cases ();
  add_churn_cases ();
  add_property_cases ();
  add_stream_cases ();
  if (spec_test_on_gpu ()) {
    add_fault_cases ();
    add_card_cases ();
  }
  const int status = g_test_run ();
  g_ptr_array_unref (cases);
  /* The leaks tracer reports here, with a warning, which is fatal. */
  gst_deinit ();
  if (cases_run == 0)
    g_print ("# No case was run.\n");
  return cases_run > 0 ? status : EXIT_FAILURE;
}
