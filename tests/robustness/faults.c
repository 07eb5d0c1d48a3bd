/* A failure at every CUDA and cuFFT call in turn. */
#include "tests/robustness/cases.h"
#include "tests/robustness/driver.h"
#include "tests/robustness/injector.h"

/* A real GPU takes milliseconds to set up, so it gets as many of the calls as fit in this time,
 * spread by a prime stride, unless the run is thorough. */
#define REAL_GPU_SECONDS 0.2
#define STRIDE 1009

#define ANALYSIS "hop-size=30 padding=reflect mel-bands=6 log=db"

/* Only a forced back end takes a small size through cuFFT. */
static const struct {
  const char *name;
  const char *backend;
  const char *settings;
} paths[] = {
    {"fused", "fused", "fft-size=128 mfcc=4 " ANALYSIS},
    {"chirp", "fused", "fft-size=37 " ANALYSIS},
    {"cufft", "cufft", "fft-size=30 " ANALYSIS},
};

/* The bits of a case's number. */
enum {
  IS_PERMANENT = 1,
  LACKS_MEMORY = 2,
  STAYS_ON_DEVICE = 4,
  IS_FORCED = 8,
  IS_UNFUSED = 16,
  CASE_COUNT = 32,
};

static guint
find_path (guint kind)
{
  return kind & IS_UNFUSED ? 1 + ((kind & IS_FORCED) != 0) : 0;
}

/* Returns whether the GPU was given up, and the call that failed, if the run got as far. */
static gboolean
run_with_fault (guint kind, guint call, const char **failed)
{
  const guint path = find_path (kind);
  g_autofree char *options = g_strdup_printf ("backend=%s output-memory=%s batch-frames=2",
      kind & IS_FORCED ? paths[path].backend : "auto",
      kind & STAYS_ON_DEVICE ? "device" : "system");
  spec_doing ("%s, call %u", g_test_get_path (), call);
  spec_injector_arm ((SpecFault){call, kind & IS_PERMANENT, kind & LACKS_MEMORY, TRUE});

  SpecDriver *driver = spec_driver_new (options, paths[path].settings, &SPEC_RIG_MONO);
  spec_driver_start (driver);
  spec_driver_push_run (driver, spec_signal_noise (330, 0.5, call), 330);
  const gboolean gave_way = spec_driver_finish_or_give_way (driver);
  spec_expect (gave_way || g_str_equal (spec_driver_get_backend (driver), paths[path].backend),
      "it ran on %s", spec_driver_get_backend (driver));

  const guint messages = driver->errors + driver->warnings;
  spec_driver_stop (driver, GST_STATE_NULL);
  spec_expect (driver->errors + driver->warnings == messages, "stopping posted: %s",
      spec_driver_get_message (driver));
  spec_driver_free (driver);

  *failed = spec_injector_disarm ();
  spec_expect (*failed || !gave_way, "the GPU was given up though no call failed");
  spec_injector_expect_nothing_held ();
  return gave_way;
}

static void
test_every_call (gconstpointer data)
{
  const guint kind = GPOINTER_TO_UINT (data);
  const char *failed;
  run_with_fault (kind, 0, &failed);
  const guint calls = spec_injector_count_calls ();

  const gint64 start = g_get_monotonic_time ();
  const gboolean is_timed = spec_on_real_gpu () && !spec_test_is_thorough ();
  g_autoptr (GHashTable) names = g_hash_table_new (g_str_hash, g_str_equal);
  guint tried = 0, given_up = 0;
  for (; tried < calls && !spec_case_has_failed (); tried++) {
    if (is_timed && given_up > 0 && spec_seconds_since (start) > REAL_GPU_SECONDS)
      break;
    given_up += run_with_fault (kind, (kind + tried * STRIDE) % calls + 1, &failed);
    if (failed)
      g_hash_table_add (names, (gpointer) failed);
    if (spec_case_has_failed ())
      g_test_message ("the call was %s", failed ? failed : "not reached");
  }
  spec_expect (given_up > 0, "no failure had any effect");
  g_test_message ("failed %u of %u calls, to %u functions: %u ended the GPU's work", tried, calls,
      g_hash_table_size (names), given_up);
}

void
add_fault_cases (void)
{
  for (guint kind = 0; kind < CASE_COUNT; kind++)
    spec_add_case (test_every_call, GUINT_TO_POINTER (kind), "/faults/%s/%s/%s/%s-%s",
        paths[find_path (kind)].name, kind & IS_FORCED ? "forced" : "auto",
        kind & STAYS_ON_DEVICE ? "device" : "system", kind & IS_PERMANENT ? "permanent" : "passing",
        kind & LACKS_MEMORY ? "shortage" : "failure");
}
