/* Many live streams in one process, each on a thread of its own, beside one whose sink is blocked.
 * Latency and CPU use are reported, not judged. */
#include <time.h>

#include "tests/robustness/cases.h"
#include "tests/robustness/driver.h"
#include "tests/robustness/memory.h"

#define SETTINGS "preset=whisper"
#define STREAMS spec_test_rounds_of (8, 256)
#define TICKS SIZED (15, 200)
#define TICK_SAMPLES 160
#define TICK_MICROSECONDS 10000
#define IDLE_MICROSECONDS SIZED (100000, 300000)
#define MOST_CARD_BYTES 2000000000

/* Frame k's window ends in the buffer that comes this many after buffer k. */
#define TICKS_TO_COMPLETE 1

typedef struct {
  SpecDriver *driver;
  GThread *source;
  GstBuffer *audio;
  GBytes *solo;
  GByteArray *output;
  gint64 start;      /* when the first buffer is due */
  GArray *latencies; /* in microseconds, from when a frame's last sample was due */
} Stream;

static GstFlowReturn
record_buffer (SpecDriver *driver, GstBuffer *buffer)
{
  Stream *stream = driver->data;
  const gint64 now = g_get_monotonic_time ();
  for (guint64 frame = buffer->offset; frame < buffer->offset_end; frame++) {
    const gint64 tick = frame + TICKS_TO_COMPLETE;
    const gint64 latency = now - stream->start - tick * TICK_MICROSECONDS;
    if (driver->is_live && tick < TICKS)
      g_array_append_val (stream->latencies, latency);
  }
  if (!driver->is_live)
    spec_checker_take (&driver->checker, buffer);

  const gsize filled = stream->output->len, size = gst_buffer_get_size (buffer);
  g_byte_array_set_size (stream->output, filled + size);
  gst_buffer_extract (buffer, 0, stream->output->data + filled, size);
  return GST_FLOW_OK;
}

static void
open_stream (Stream *stream, const char *options, gboolean is_live)
{
  stream->output = g_byte_array_new ();
  stream->driver = spec_driver_new (options, SETTINGS, &SPEC_RIG_MONO);
  stream->driver->is_live = is_live;
  stream->driver->duration = TICKS * TICK_MICROSECONDS * GST_USECOND;
  stream->driver->checker.sampled_rows = 3;
  stream->driver->on_buffer = record_buffer;
  stream->driver->data = stream;
  spec_driver_start (stream->driver);
}

static GBytes *
close_stream (Stream *stream)
{
  spec_driver_finish (stream->driver);
  spec_driver_free (stream->driver);
  return g_byte_array_free_to_bytes (stream->output);
}

static void
run_solo (Stream *stream, const char *options, guint seed)
{
  open_stream (stream, options, FALSE);
  const SpecSignal signal = spec_signal_noise (TICKS * TICK_SAMPLES, 0.5, seed);
  const SpecRigRun run = spec_driver_expect (stream->driver, signal, 0);
  stream->audio = spec_run_buffer (&run, 0, signal.length);
  gst_pad_push (stream->driver->upstream, gst_buffer_ref (stream->audio));
  stream->solo = close_stream (stream);
}

static gpointer
play_live (gpointer data)
{
  const Stream *stream = data;
  const gsize size = TICK_SAMPLES * sizeof (float);
  for (gint64 tick = 0; tick < TICKS; tick++) {
    GstBuffer *buffer =
        gst_buffer_copy_region (stream->audio, GST_BUFFER_COPY_MEMORY, tick * size, size);
    const gint64 early = stream->start + tick * TICK_MICROSECONDS - g_get_monotonic_time ();
    if (early > 0)
      g_usleep (early);
    gst_pad_push (stream->driver->upstream, buffer);
  }
  spec_driver_drain (stream->driver);
  return NULL;
}

static GstFlowReturn
block_sink (SpecDriver *driver, GstBuffer *buffer)
{
  g_autoptr (GMutexLocker) gate = g_mutex_locker_new (driver->data);
  spec_checker_take (&driver->checker, buffer);
  return GST_FLOW_OK;
}

static gpointer
feed_blocked_stream (gpointer driver)
{
  spec_driver_push_run (driver, spec_signal_noise (100 * TICK_SAMPLES, 0.5, 0), TICK_SAMPLES);
  return NULL;
}

static gdouble
cpu_seconds (void)
{
  struct timespec time;
  clock_gettime (CLOCK_PROCESS_CPUTIME_ID, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

static gint
compare_latencies (gconstpointer a, gconstpointer b)
{
  const gint64 first = *(const gint64 *) a, second = *(const gint64 *) b;
  return (first > second) - (first < second);
}

static void
report_latencies (const Stream *streams, gdouble cores)
{
  g_autoptr (GArray) all = g_array_new (FALSE, FALSE, sizeof (gint64));
  for (guint i = 0; i < STREAMS; i++)
    g_array_append_vals (all, streams[i].latencies->data, streams[i].latencies->len);
  if (!spec_expect (all->len > 0, "no frame came"))
    return;
  g_array_sort (all, compare_latencies);
  const gint64 *sorted = (const gint64 *) all->data;
  const guint median = all->len / 2, p99 = all->len * 99 / 100;
  g_test_message ("  latency: median %.2f ms, p99 %.2f ms, worst %.2f ms; CPU %.2f cores",
      sorted[median] / 1e3, sorted[p99] / 1e3, sorted[all->len - 1] / 1e3, cores);
}

/* Returns the cores that were busy meanwhile, the sources' share included. */
static gdouble
play_together (Stream *streams)
{
  const gint64 start = g_get_monotonic_time () + STREAMS * 500;
  for (guint i = 0; i < STREAMS; i++) {
    streams[i].start = start + i * TICK_MICROSECONDS / STREAMS;
    streams[i].source = g_thread_new ("source", play_live, &streams[i]);
  }
  const gdouble before = cpu_seconds ();
  for (guint i = 0; i < STREAMS; i++)
    g_thread_join (streams[i].source);
  return (cpu_seconds () - before) / spec_seconds_since (start);
}

static void
expect_idle (void)
{
  const gdouble before = cpu_seconds ();
  g_usleep (IDLE_MICROSECONDS);
  const gdouble cores = (cpu_seconds () - before) * G_USEC_PER_SEC / IDLE_MICROSECONDS;
  g_test_message ("  idle: %.4f cores", cores);
  spec_expect (cores < 0.1, "idle streams burn CPU");
}

static void
run_crowd (Stream *streams, const char *options)
{
  static GMutex gate;
  g_autoptr (SpecDriver) blocked = spec_driver_new (options, SETTINGS, &SPEC_RIG_MONO);
  blocked->is_live = TRUE;
  blocked->on_buffer = block_sink;
  blocked->data = &gate;
  spec_driver_start (blocked);
  g_mutex_lock (&gate);
  GThread *blocked_source = g_thread_new ("blocked", feed_blocked_stream, blocked);

  const gint64 start = g_get_monotonic_time (), card = spec_card_free_bytes ();
  const gint64 host = spec_host_bytes ();
  for (guint i = 0; i < STREAMS; i++) {
    streams[i].latencies = g_array_sized_new (FALSE, FALSE, sizeof (gint64), TICKS);
    open_stream (&streams[i], options, TRUE);
  }
  g_test_message ("%u streams on %s with %s: started in %.1f s, host %.0f MiB", STREAMS,
      spec_driver_get_backend (blocked), options, spec_seconds_since (start),
      IN_MIB (spec_host_bytes () - host));

  report_latencies (streams, play_together (streams));
  const gint64 taken = card - spec_card_free_bytes ();
  g_test_message ("  card: %.0f MiB", IN_MIB (taken));
  spec_expect (taken <= MOST_CARD_BYTES, "that is over 2 GB");
  expect_idle ();

  g_mutex_unlock (&gate);
  g_thread_join (blocked_source);
  spec_driver_finish (blocked);
  for (guint i = 0; i < STREAMS; i++) {
    g_autoptr (GBytes) output = close_stream (&streams[i]);
    spec_expect (g_bytes_equal (output, streams[i].solo), "stream %u differs from its solo run", i);
    g_array_unref (streams[i].latencies);
  }
}

static void
test_crowd (gconstpointer backend)
{
  g_autofree char *batched = g_strdup_printf ("backend=%s", (const char *) backend);
  g_autofree char *at_once = g_strconcat (batched, " max-latency=0", NULL);
  g_autofree Stream *streams = g_new0 (Stream, STREAMS);
  for (guint i = 0; i < STREAMS; i++)
    run_solo (&streams[i], batched, i + 1);

  run_crowd (streams, batched);
  run_crowd (streams, at_once);
  for (guint i = 0; i < STREAMS; i++) {
    gst_buffer_unref (streams[i].audio);
    g_bytes_unref (streams[i].solo);
  }
}

void
add_stream_cases (void)
{
  if (spec_test_on_gpu ())
    spec_add_case (test_crowd, "fused", "/streams/gpu");
  spec_add_case (test_crowd, "cpu", "/streams/cpu");
}
