/* Long input, huge buffers and huge batches: right to the last frame, in flat memory. */
#include "tests/robustness/cases.h"
#include "tests/robustness/loop.h"
#include "tests/robustness/memory.h"

#define LIMIT (64 * MIB)
#define RATE 16000
#define MINUTE ((gint64) 60 * RATE)

/* For threads' first use of the heap, and the reference's rows. */
#define HOST_SLACK (4 * MIB)

typedef struct {
  SpecDriver *driver;
  gint64 start;
  gint64 host_reserved; /* once it had its caps */
  gint64 host_peak;
} Watch;

typedef struct {
  gint64 card;
  gint64 host;
} Use;

static GstFlowReturn
watch_buffer (SpecDriver *driver, GstBuffer *buffer)
{
  Watch *watch = driver->data;
  const gint64 host = spec_host_bytes ();
  watch->host_peak = MAX (watch->host_peak, host);
  spec_checker_take (&driver->checker, buffer);
  return GST_FLOW_OK;
}

static SpecRigRun
start_watch (Watch *watch, SpecDriver *driver, const SpecLoop *loop, gint64 length)
{
  *watch = (Watch){driver, g_get_monotonic_time (), 0, 0};
  driver->on_buffer = watch_buffer;
  driver->data = watch;
  driver->checker.sampled_rows = driver->settings.fft_size > 4096 ? 8 : SIZED (20, 500);
  spec_driver_start (driver);
  const SpecRigRun run = spec_loop_expect (loop, driver, length);
  watch->host_reserved = spec_host_bytes ();
  return run;
}

/* Frees the driver. */
static Use
finish_watch (Watch *watch, const char *what)
{
  g_autoptr (SpecDriver) driver = watch->driver;
  spec_driver_finish (driver);
  const gint64 host = spec_driver_get_stat (driver, "host-bytes"), left = spec_card_free_bytes ();
  spec_driver_stop (driver, GST_STATE_NULL);
  const Use use = {spec_card_free_bytes () - left, host};
  const gint64 growth = watch->host_peak - watch->host_reserved;
  g_test_message ("%s: %" G_GINT64_FORMAT " frames on %s in batches of %" G_GINT64_FORMAT
                  ", %.1f s; card %.1f MiB, host %.1f MiB and %+.2f while streaming",
      what, spec_driver_get_stat (driver, "frames"), spec_driver_get_backend (driver),
      spec_driver_get_stat (driver, "batch-frames"), spec_seconds_since (watch->start),
      IN_MIB (use.card), IN_MIB (use.host), IN_MIB (growth));

  guint64 limit;
  g_object_get (driver->element, "memory-limit", &limit, NULL);
  spec_expect (MAX (use.card, use.host) <= (gint64) limit, "%s: over memory-limit", what);
  spec_expect (growth <= HOST_SLACK, "%s: host memory grew", what);
  return use;
}

typedef struct {
  const char *name;
  const char *settings;
  gint64 samples;
} Recording;

static const Recording recordings[] = {
    {"20-million", "preset=scipy window-size=1024 hop-size=512 fft-size=4096", 20001000},
    {"64-million", "preset=scipy fft-size=1024 hop-size=512", 64000000},
    {"110-million", "preset=scipy fft-size=1024", 110000000},
};

static Use
analyse_recording (
    const Recording *recording, const SpecLoop *loop, gint64 length, gint64 step, const char *what)
{
  const SpecInput input = {.format = SPEC_FORMAT_F64, .channels = 1, .rate = RATE};
  g_autofree char *options =
      g_strdup_printf ("memory-limit=%" G_GINT64_FORMAT, SIZED (LIMIT / 32, LIMIT));
  Watch watch;
  const SpecRigRun run =
      start_watch (&watch, spec_driver_new (options, recording->settings, &input), loop, length);
  spec_loop_push (watch.driver, &run, 0, length, step);
  return finish_watch (&watch, what);
}

static void
test_recording (gconstpointer data)
{
  const Recording *recording = data;
  const gint64 length = recording->samples / SIZED (spec_test_on_double () ? 4000 : 200, 1);
  g_autoptr (SpecLoop) loop = spec_loop_new (SPEC_FORMAT_F64, length);
  const Use once = analyse_recording (recording, loop, length, length, "one buffer");
  const Use tenfold = analyse_recording (recording, loop, 10 * length, length / 20, "ten times");
  spec_expect (tenfold.card <= once.card && tenfold.host <= once.host, "more input took more");
}

static void
test_tiny_and_huge_buffers (gconstpointer unused)
{
  const SpecInput input = {.format = SPEC_FORMAT_S16, .channels = 1, .rate = RATE};
  const gint64 tiny = RATE / 100, huge = 11 * MINUTE, length = SIZED (23, 360) * MINUTE;
  g_autoptr (SpecLoop) loop = spec_loop_new (input.format, huge);
  Watch watch;
  const SpecRigRun run = start_watch (&watch,
      spec_driver_new ("", SIZED ("preset=whisper hop-size=48001", "preset=whisper"), &input), loop,
      length);

  for (gint64 first = 0; first < length; first += huge + 1000 * tiny) {
    const gint64 huge_end = MIN (first + tiny + huge, length);
    spec_loop_push (watch.driver, &run, first, first + tiny, tiny);
    spec_loop_push (watch.driver, &run, first + tiny, huge_end, huge);
    spec_loop_push (watch.driver, &run, huge_end, MIN (huge_end + 999 * tiny, length), tiny);
  }
  finish_watch (&watch, "10 ms and 11 minutes in turn");
}

typedef struct {
  const char *options;
  const char *settings;
  gint64 samples;
} Extent;

/* The full sizes have a limit that leaves only the counters to split their batches. */
static const struct Overflow {
  const char *name;
  Extent small;
  Extent full;
} overflows[] = {
    {"many-frames", {"batch-frames=70000", "fft-size=16 hop-size=1", 71000},
        {"batch-frames=70000", "fft-size=16 hop-size=1", 1000000}},
    {"many-points",
        {"batch-frames=32769 memory-limit=8388608", "fft-size=65536 hop-size=16", 65700},
        {"batch-frames=32769 memory-limit=21474836480",
            "fft-size=65536 hop-size=16 max-frequency=10", 1200000}},
    {"many-samples", {"", "fft-size=256 hop-size=16777213 padding=reflect", 4400000000},
        {"", "fft-size=256 hop-size=4099 padding=reflect", 4400000000}},
};

static void
test_no_counter_overflows (gconstpointer data)
{
  const struct Overflow *overflow = data;
  const Extent *extent = SIZED (&overflow->small, &overflow->full);
  const SpecInput input = {.format = SPEC_FORMAT_U8, .channels = 1, .rate = RATE};
  const gint64 step = 4 * MIB;
  g_autoptr (SpecLoop) loop = spec_loop_new (input.format, step);
  Watch watch;
  const SpecRigRun run = start_watch (
      &watch, spec_driver_new (extent->options, extent->settings, &input), loop, extent->samples);
  spec_loop_push (watch.driver, &run, 0, extent->samples, step);
  finish_watch (&watch, extent->settings);
}

void
add_long_cases (void)
{
  for (guint i = 0; i < G_N_ELEMENTS (recordings); i++)
    spec_add_case (test_recording, &recordings[i], "/long/%s", recordings[i].name);
  spec_add_case (test_tiny_and_huge_buffers, NULL, "/long/tiny-and-huge-buffers");
  for (guint i = 0; i < G_N_ELEMENTS (overflows); i++)
    spec_add_case (test_no_counter_overflows, &overflows[i], "/long/%s", overflows[i].name);
}
