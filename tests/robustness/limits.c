/* memory-limit holds as the card reports it, and what cannot fit is refused before it is tried. */
#include <sys/resource.h>

#include "tests/robustness/cases.h"
#include "tests/robustness/driver.h"
#include "tests/robustness/injector.h"
#include "tests/robustness/memory.h"

typedef struct {
  gint fft_size;
  const char *options;
  gint limit_mib;
  gboolean is_slow_on_double;
} Reservation;

static const Reservation reservations[] = {
    {400, "", 4, FALSE},
    {1024, "", 64, FALSE},
    {1024, "output-memory=device", 24, FALSE},
    {1024, "output-memory=device batch-frames=520", 24, FALSE},
    {512, "backend=cufft", 64, FALSE},
    {512, "backend=cufft", 8, FALSE},
    {16, "", 16, FALSE},
    {401, "", 32, FALSE},
    {4800, "output-memory=device", 64, FALSE},
    {35467, "", 64, TRUE},
    {65536, "", 64, TRUE},
    {192000, "", 64, TRUE},
    {1048576, "", 64, TRUE},
    {1048573, "", 256, TRUE},
};

static void
test_within_limit (gconstpointer data)
{
  const Reservation *row = data;
  const gint64 limit = row->limit_mib * MIB, before = spec_card_free_bytes ();
  g_autofree char *options =
      g_strdup_printf ("memory-limit=%" G_GINT64_FORMAT " %s", limit, row->options);
  g_autofree char *settings = g_strdup_printf ("fft-size=%d", row->fft_size);
  g_autoptr (SpecDriver) driver = spec_driver_new (options, settings, &SPEC_RIG_MONO);
  driver->checker.sampled_rows = 1;
  spec_driver_start (driver);
  spec_driver_push_run (driver, spec_signal_noise (row->fft_size * 5 / 4, 0.5, 1), row->fft_size);
  spec_driver_finish (driver);

  const gint64 taken = before - spec_card_free_bytes ();
  const gint64 blocks = spec_injector_read_ledger ().device_bytes;
  const gint64 counted = spec_driver_get_stat (driver, "device-bytes");
  const gint64 host = spec_driver_get_stat (driver, "host-bytes");
  const gint64 batch = spec_driver_get_stat (driver, "batch-frames");
  const char *backend = spec_driver_get_backend (driver);
  spec_driver_stop (driver, GST_STATE_NULL);

  /* Code that CUDA has loaded stays in its context, for all elements. */
  const gint64 loaded = before - spec_card_free_bytes ();
  g_test_message ("%s %s on %s, batches of %" G_GINT64_FORMAT ": the card gave %.1f of %d MiB "
                  "(%.1f counted, %.1f in our blocks), and %.1f for code; host %.1f",
      settings, row->options, backend, batch, IN_MIB (taken - loaded), row->limit_mib,
      IN_MIB (counted), IN_MIB (blocks), IN_MIB (loaded), IN_MIB (host));
  spec_expect (MAX (taken - loaded, host) <= limit, "over memory-limit");
}

typedef struct {
  const char *name;
  const char *options;
  const char *settings;
  guint channels;
  const char *words;
} Excess;

static const Excess excesses[] = {
    {"frame", "", "fft-size=1048576", 256, "memory-limit=268435456 is too small"},
    {"cross", "", "output=cross fft-size=4096", 256, "32896 pairs of channels with 2049 bins"},
    {"coherence", "", "output=coherence average=0 fft-size=1048576", 64, "Set reference-channel"},
    {"prime-frame", "memory-limit=1000000", "fft-size=1048573 mel-bands=1024", 1, "memory-limit="},
    {"batch", "batch-frames=4294967295 memory-limit=1", "hop-size=16777216", 256, "memory-limit="},
    {"window", "", "fft-size=2 window-size=1048576", 256, "window-size="},
    {"mfcc", "", "fft-size=1048576 mel-bands=1023 log=db mfcc=1024", 256, "mfcc="},
};

/* Leaves the process so little more that a large allocation would fail. Returns the old limit. */
static struct rlimit
tighten_data_limit (void)
{
  struct rlimit usual;
  g_autofree char *status = NULL;
  getrlimit (RLIMIT_DATA, &usual);
  if (SPEC_SANITIZED || spec_on_real_gpu () ||
      !g_file_get_contents ("/proc/self/status", &status, NULL, NULL))
    return usual;
  const char *label = "VmData:";
  const guint64 used = 1024 * g_ascii_strtoull (strstr (status, label) + strlen (label), NULL, 10);
  setrlimit (RLIMIT_DATA, &(struct rlimit){used + 64 * MIB, usual.rlim_max});
  return usual;
}

static void
test_refused_at_once (gconstpointer data)
{
  const Excess *excess = data;
  const SpecInput input = {.format = SPEC_FORMAT_F64, .channels = excess->channels, .rate = 48000};
  g_autoptr (SpecDriver) driver = spec_driver_new (excess->options, excess->settings, &input);
  const struct rlimit usual = tighten_data_limit ();
  spec_driver_start (driver);
  setrlimit (RLIMIT_DATA, &usual);

  const char *text = spec_driver_get_message (driver);
  spec_expect (driver->errors == 1 && strstr (text, excess->words), "%u errors; the last: %s",
      driver->errors, text);
  spec_expect (spec_injector_read_ledger ().allocations == 0, "CUDA was asked for memory");
}

void
add_limit_cases (void)
{
  for (guint i = 0; spec_test_on_gpu () && i < G_N_ELEMENTS (reservations); i++)
    if (!reservations[i].is_slow_on_double || spec_test_is_thorough ())
      spec_add_case (test_within_limit, &reservations[i], "/limits/within/%u-fft-%d", i,
          reservations[i].fft_size);
  for (guint i = 0; i < G_N_ELEMENTS (excesses); i++)
    spec_add_case (test_refused_at_once, &excesses[i], "/limits/refused/%s", excesses[i].name);
}
