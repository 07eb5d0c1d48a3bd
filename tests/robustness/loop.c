#include "tests/robustness/loop.h"

/* A prime, so that no two frames are alike for as many hops. */
#define PERIOD 65521

struct SpecLoop {
  GstMemory *memory;
  guint sample_bytes;
};

static gdouble
loop_at (const SpecSignal *signal, gint64 position, guint channel)
{
  const SpecSignal noise = spec_signal_noise (PERIOD, 0.5, 1);
  return noise.at (&noise, (position * signal->channels + channel) % PERIOD, 0);
}

SpecLoop *
spec_loop_new (SpecFormat format, gint64 longest)
{
  const SpecInput mono = {.format = format, .channels = 1};
  const SpecSignal signal = {.at = loop_at, .channels = 1};
  gsize period_bytes;
  g_autofree guint8 *period = spec_signal_encode (&signal, &mono, 0, PERIOD, &period_bytes);

  const gsize size = (longest / PERIOD + 2) * period_bytes;
  guint8 *data = g_malloc (size);
  for (gsize done = 0; done < size; done += period_bytes)
    memcpy (data + done, period, period_bytes);

  SpecLoop *loop = g_new (SpecLoop, 1);
  loop->memory =
      gst_memory_new_wrapped (GST_MEMORY_FLAG_READONLY, data, size, 0, size, data, g_free);
  loop->sample_bytes = spec_format_bytes (format);
  return loop;
}

void
spec_loop_free (SpecLoop *loop)
{
  gst_memory_unref (loop->memory);
  g_free (loop);
}

SpecRigRun
spec_loop_expect (const SpecLoop *loop, SpecDriver *driver, gint64 length)
{
  const SpecSignal signal = {
      .at = loop_at, .length = length, .channels = driver->input.channels, .data = loop};
  return spec_driver_expect (driver, signal, 0);
}

gboolean
spec_loop_push (SpecDriver *driver, const SpecRigRun *run, gint64 first, gint64 end, gint64 step)
{
  const SpecLoop *loop = run->signal.data;
  const guint channels = run->input.channels;
  for (; first < end; first += step) {
    GstBuffer *buffer = gst_buffer_new ();
    gst_buffer_append_memory (buffer,
        gst_memory_share (loop->memory, first * channels % PERIOD * loop->sample_bytes,
            MIN (step, end - first) * channels * loop->sample_bytes));
    GST_BUFFER_PTS (buffer) = spec_run_time (run, first);
    if (gst_pad_push (driver->upstream, buffer) != GST_FLOW_OK)
      return FALSE;
  }
  return TRUE;
}
