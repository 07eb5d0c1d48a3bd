/* Changes, restarts and ragged input without end leave memory where it was. */
#include "tests/robustness/cases.h"
#include "tests/robustness/driver.h"
#include "tests/robustness/injector.h"
#include "tests/robustness/memory.h"
#include "tests/support/settings.h"

/* Allocators and the driver keep a little for themselves. */
#define HOST_SLACK (spec_on_real_gpu () ? 4 * MIB : MIB)

static const char *const settings[] = {
    "preset=whisper",
    "fft-size=330 output=complex",
    "preset=kaldi mfcc=13",
    "fft-size=256 average=0",
    "fft-size=97 remove-dc=true average=2",
};

typedef struct {
  gint64 card_free;
  gint64 host;
} Level;

static Level
measure_level (void)
{
  return (Level){spec_card_free_bytes (), spec_host_bytes ()};
}

static void
expect_same_level (Level before, guint count, const char *what)
{
  const Level after = measure_level ();
  const gint64 card = before.card_free - after.card_free, host = after.host - before.host;
  g_test_message (
      "%u %s: card %+.1f MiB, host %+.3f MiB", count, what, IN_MIB (card), IN_MIB (host));
  spec_expect (card <= 0 && host <= HOST_SLACK, "memory grew");
}

static SpecDriver *
new_live_driver (const char *options, const char *first_settings)
{
  SpecDriver *driver = spec_driver_new (options, first_settings, &SPEC_RIG_MONO);
  driver->is_live = TRUE;
  return driver;
}

static void
analyse_with (SpecDriver *driver, guint round)
{
  const SpecSettings next = spec_test_settings (settings[round % G_N_ELEMENTS (settings)]);
  spec_doing ("%s, round %u", g_test_get_path (), round);
  spec_driver_set_settings (driver, &next);
  spec_driver_push_run (driver, spec_signal_noise (700, 0.5, round), 700);
}

static void
change_settings (guint changes)
{
  g_autoptr (SpecDriver) driver = new_live_driver ("", settings[0]);
  gint64 largest = 0;
  spec_driver_start (driver);
  for (guint round = 0; round <= changes; round++) {
    analyse_with (driver, round);
    const SpecLedger ledger = spec_injector_read_ledger ();
    largest = MAX (largest, ledger.device_bytes);
    spec_expect (ledger.peak_device_bytes <= largest, "two reservations were held at once");
  }
  spec_driver_finish (driver);
}

/* Each of these first goes once through the settings, which loads their code for good. */
static void
test_changes (gconstpointer unused)
{
  const guint changes = spec_test_rounds_of (100, 1000);
  change_settings (G_N_ELEMENTS (settings));
  const Level before = measure_level ();
  change_settings (changes);
  expect_same_level (before, changes, "changes of settings");
}

static void
start_and_stop (SpecDriver *driver, guint starts)
{
  for (guint round = 0; round < starts; round++) {
    const SpecSettings next = spec_test_settings (settings[round % G_N_ELEMENTS (settings)]);
    spec_driver_set_settings (driver, &next);
    spec_driver_start (driver);
    analyse_with (driver, round);
    /* The others stop with frames in flight. */
    if (round % 3 == 0)
      spec_driver_finish (driver);
    spec_driver_stop (driver, round % 2 ? GST_STATE_READY : GST_STATE_NULL);
    spec_checker_restart (&driver->checker);
    spec_injector_expect_nothing_held ();
  }
}

static void
test_restarts (gconstpointer unused)
{
  const guint starts = spec_test_rounds_of (100, 500);
  g_autoptr (SpecDriver) driver = new_live_driver ("", settings[0]);
  start_and_stop (driver, 3 * G_N_ELEMENTS (settings));
  const Level before = measure_level ();
  start_and_stop (driver, starts);
  expect_same_level (before, starts, "starts and stops");
}

/* With max-latency=0 each buffer is a batch of its own size. */
static void
test_ragged_buffers (gconstpointer unused)
{
  const gint64 sizes = SIZED (200, 2000);
  g_autoptr (SpecDriver) driver = spec_driver_new ("max-latency=0 batch-frames=500",
      SIZED ("fft-size=30", "fft-size=330 hop-size=4"), &SPEC_RIG_MONO);
  driver->checker.sampled_rows = 500;
  spec_driver_start (driver);
  const SpecRigRun run =
      spec_driver_expect (driver, spec_signal_noise (sizes * (sizes + 1) / 2, 0.5, 1), 0);
  const guint allocations = spec_injector_read_ledger ().allocations;
  const Level before = measure_level ();

  for (gint64 first = 0, count = 1; count <= sizes; first += count++)
    gst_pad_push (driver->upstream, spec_run_buffer (&run, first, count));
  spec_driver_finish (driver);
  expect_same_level (before, sizes, "sizes of buffer");
  spec_expect (
      spec_injector_read_ledger ().allocations == allocations, "streaming made plans or allocated");
}

void
add_churn_cases (void)
{
  spec_add_case (test_changes, NULL, "/churn/changes");
  spec_add_case (test_restarts, NULL, "/churn/restarts");
  spec_add_case (test_ragged_buffers, NULL, "/churn/ragged-buffers");
}
