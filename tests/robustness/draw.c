#include "tests/robustness/draw.h"

#include "tests/robustness/cases.h"
#include "tests/support/settings.h"

static const guint64 latencies[] = {0, 0, GST_MSECOND / 10, 20 * GST_MSECOND, GST_SECOND};

static SpecSettings
draw_settings (GRand *random, const SpecInput *input)
{
  /* Few sizes on a GPU, where cuFFT's first plan of each takes long. */
  static const gint gpu_sizes[] = {30, 97, 128, 128, 256, 400, 512};
  const gint size = spec_test_on_gpu () ? PICK (random, gpu_sizes) : BETWEEN (random, 2, 520);
  g_autofree char *text = spec_test_random_settings_with_tables (random, input, size);
  SpecSettings settings = spec_test_settings (text);
  /* This makes buffers large enough to be read in place. */
  if (ONE_IN (random, 25))
    settings.hop_size = BETWEEN (random, 3000, 6000);
  return settings;
}

static void
change_settings (GRand *random, SpecDriver *driver)
{
  SpecSettings next;
  do
    next = draw_settings (random, &driver->input);
  while (spec_settings_equal (&next, &driver->settings));
  spec_driver_set_settings (driver, &next);
}

SpecDriver *
spec_draw_driver (GRand *random, const char *backend)
{
  const SpecInput input = spec_test_random_input (random);
  SpecDriver *driver = spec_driver_new ("", "", &input);
  GObject *element = G_OBJECT (driver->element);
  if (backend)
    gst_util_set_object_arg (element, "backend", backend);
  gst_util_set_object_arg (element, "output-memory", ONE_IN (random, 3) ? "device" : "system");
  g_object_set (element, "batch-frames", ONE_IN (random, 4) ? 0 : BETWEEN (random, 1, 20), NULL);
  g_object_set (element, "memory-limit", (guint64) MIB << BETWEEN (random, 1, 3), NULL);
  g_object_set (element, "max-latency", PICK (random, latencies), NULL);
  g_object_set (element, "threads", BETWEEN (random, 0, 3), NULL);
  driver->is_live = ONE_IN (random, 2);
  driver->checker.keeps_all = ONE_IN (random, 4);
  change_settings (random, driver);
  return driver;
}

static gboolean
send (SpecDriver *driver, GstEvent *event)
{
  return gst_pad_push_event (driver->upstream, event);
}

static gboolean
do_something_harmless (GRand *random, SpecDriver *driver)
{
  switch (BETWEEN (random, 0, 30)) {
    case 0:
      return send (driver, gst_event_new_tag (gst_tag_list_new (GST_TAG_TITLE, "noise", NULL)));
    case 1:
      return spec_driver_send_caps (driver);
    case 2:
      return spec_driver_drain (driver);
    case 3:
      spec_driver_set_settings (driver, &driver->settings);
      return TRUE;
    case 4:
      g_object_set (driver->element, "max-latency", PICK (random, latencies), NULL);
      return TRUE;
    case 5:
      g_usleep (BETWEEN (random, 1, 300));
      return TRUE;
    default:
      return TRUE;
  }
}

static GstBuffer *
move_to_input_pool (SpecDriver *driver, GstBuffer *buffer)
{
  g_autoptr (GstBuffer) samples = buffer;
  g_autoptr (GstBufferPool) pool = NULL;
  GstBuffer *pooled = NULL;
  GstMapInfo map;
  g_signal_emit_by_name (
      driver->element, "create-input-pool", (guint) gst_buffer_get_size (samples), &pool);
  if (!spec_expect (gst_buffer_pool_acquire_buffer (pool, &pooled, NULL) == GST_FLOW_OK &&
              gst_buffer_map (pooled, &map, GST_MAP_WRITE),
          "the input pool has no buffer"))
    return g_steal_pointer (&samples);
  gst_buffer_extract (samples, 0, map.data, map.size);
  gst_buffer_unmap (pooled, &map);
  GST_BUFFER_PTS (pooled) = GST_BUFFER_PTS (samples);
  gst_buffer_pool_set_active (pool, FALSE);
  return pooled;
}

static gboolean
push_run (GRand *random, SpecDriver *driver, const SpecRigRun *run, gboolean is_discont)
{
  const gint length = run->signal.length;
  const gint longest = 1 + (2 * length >> BETWEEN (random, 0, 5));
  for (gint first = 0, count; first < length; first += count) {
    count = BETWEEN (random, 0, longest);
    count = MIN (count, length - first);
    GstBuffer *buffer = spec_run_buffer (run, first, count);
    if (gst_buffer_get_size (buffer) >= MIB && ONE_IN (random, 2))
      buffer = move_to_input_pool (driver, buffer);
    if (first == 0 && is_discont)
      GST_BUFFER_FLAG_SET (buffer, GST_BUFFER_FLAG_DISCONT);
    if (first > 0 && ONE_IN (random, 10))
      GST_BUFFER_PTS (buffer) = GST_CLOCK_TIME_NONE;

    /* A source goes on while another branch of its pipeline is linked. */
    const GstFlowReturn flow = gst_pad_push (driver->upstream, buffer);
    if ((flow != GST_FLOW_OK && flow != GST_FLOW_NOT_LINKED) ||
        !do_something_harmless (random, driver))
      return FALSE;
  }
  return TRUE;
}

typedef enum {
  BY_DISCONT,
  BY_JUMP,
  BY_GAP,
  BY_SEGMENT,
  BY_SEGMENT_DONE,
  BY_SETTINGS,
  BY_CAPS,
} Boundary;

/* `time` is the last run's end, and becomes the next one's start. */
static gboolean
end_run (GRand *random, SpecDriver *driver, Boundary boundary, GstClockTime *time)
{
  switch (boundary) {
    case BY_DISCONT:
      break;
    case BY_JUMP:
      *time = *time > GST_SECOND && ONE_IN (random, 2) ? *time - GST_SECOND : *time + GST_SECOND;
      break;
    case BY_GAP:
      return send (driver, gst_event_new_gap (*time, 0));
    case BY_SEGMENT:
      return spec_driver_send_segment (driver, 0);
    case BY_SEGMENT_DONE:
      return send (driver, gst_event_new_segment_done (GST_FORMAT_TIME, *time));
    case BY_SETTINGS:
      change_settings (random, driver);
      break;
    case BY_CAPS:
      driver->input = spec_test_random_input (random);
      change_settings (random, driver);
      return spec_driver_send_caps (driver);
  }
  return TRUE;
}

gboolean
spec_draw_runs (GRand *random, SpecDriver *driver)
{
  GstClockTime time = BETWEEN (random, 0, 3) * GST_SECOND;
  for (gint left = BETWEEN (random, 1, 4); left > 0; left--) {
    const Boundary boundary = BETWEEN (random, BY_DISCONT, BY_CAPS);
    if (!end_run (random, driver, boundary, &time))
      return FALSE;

    const SpecSettings *s = &driver->settings;
    const gint frames = ONE_IN (random, 4) ? 0 : spec_test_on_double () ? 20 : 50;
    const gint length = BETWEEN (random, 1, s->fft_size + frames * s->hop_size);
    const SpecRigRun run =
        spec_driver_expect (driver, spec_signal_noise (length, 0.5, g_rand_int (random)), time);
    if (!push_run (random, driver, &run, boundary == BY_DISCONT))
      return FALSE;
    time = spec_run_time (&run, length);
  }
  return TRUE;
}
