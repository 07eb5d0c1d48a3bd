/* What comes out of the rig's element. */
#include "gst/lib/gpuspectrogram.h"
#include "tests/element/rig.h"
#include "tests/support/compare.h"
#include "tests/support/settings.h"

static GstMiniObject *
pull_entry (SpecRig *rig)
{
  GstMiniObject *entry = g_async_queue_timeout_pop (rig->log, SPEC_RIG_PATIENCE / GST_USECOND);
  if (!entry)
    fail ("nothing more came: %s", spec_rig_take_message (rig, GST_MESSAGE_ERROR, ""));
  if (GST_IS_EVENT (entry) && GST_EVENT_TYPE (entry) == GST_EVENT_CAPS) {
    GstCaps *caps;
    gst_event_parse_caps (GST_EVENT (entry), &caps);
    gst_caps_replace (&rig->caps, caps);
  }
  return entry;
}

GstBuffer *
spec_rig_pull (SpecRig *rig)
{
  for (;;) {
    GstMiniObject *entry = pull_entry (rig);
    if (GST_IS_BUFFER (entry))
      return GST_BUFFER (entry);
    if (GST_EVENT_TYPE (entry) == GST_EVENT_EOS)
      fail ("EOS came instead of frame %" G_GUINT64_FORMAT, rig->offset);
    gst_mini_object_unref (entry);
  }
}

GstEvent *
spec_rig_pull_event (SpecRig *rig, GstEventType type)
{
  for (;;) {
    GstMiniObject *entry = pull_entry (rig);
    if (GST_IS_BUFFER (entry))
      fail ("frame %" G_GUINT64_FORMAT " came instead of %s", GST_BUFFER_OFFSET (entry),
          gst_event_type_get_name (type));
    if (GST_EVENT_TYPE (entry) == type)
      return GST_EVENT (entry);
    gst_mini_object_unref (entry);
  }
}

void
spec_rig_expect_event (SpecRig *rig, GstEventType type)
{
  gst_event_unref (spec_rig_pull_event (rig, type));
}

static gboolean
check_time (const char *what, GstClockTime actual, GstClockTime expected, GError **error)
{
  if (actual + 1 >= expected && actual <= expected + 1)
    return TRUE;
  return spec_test_fail (error, "%s is %" GST_TIME_FORMAT ", not %" GST_TIME_FORMAT, what,
      GST_TIME_ARGS (actual), GST_TIME_ARGS (expected));
}

static guint
analysis_rate (const SpecRigRun *run)
{
  return run->settings.rate ? (guint) run->settings.rate : run->input.rate;
}

static GstClockTime
frame_time (const SpecRigRun *run, gint64 frame)
{
  return spec_run_time (run, 0) +
      gst_util_uint64_scale (frame * run->settings.hop_size, GST_SECOND, analysis_rate (run));
}

gboolean
spec_run_check_buffer (const SpecRigRun *run, const SpecReferenceShape *shape, GstBuffer *buffer,
    gint64 row, guint64 offset, GError **error)
{
  const gsize size = gst_buffer_get_size (buffer);
  const gsize row_bytes = sizeof (float) * shape->channels * shape->values;
  const gint64 rows = size / row_bytes;
  if (rows == 0 || size % row_bytes != 0 || row + rows > shape->rows)
    return spec_test_fail (error, "a buffer of %zu bytes at row %" G_GINT64_FORMAT, size, row);
  if (GST_BUFFER_OFFSET (buffer) != offset || GST_BUFFER_OFFSET_END (buffer) != offset + rows)
    return spec_test_fail (error, "wrong offsets at frame %" G_GUINT64_FORMAT, offset);
  if (GST_BUFFER_IS_DISCONT (buffer) != (row == 0))
    return spec_test_fail (error, "wrong DISCONT flag on row %" G_GINT64_FORMAT, row);

  const gint64 group = run->settings.average ? run->settings.average : shape->frames;
  const GstClockTime time = GST_BUFFER_PTS (buffer);
  return check_time ("the PTS", time, frame_time (run, row * group), error) &&
      check_time ("the end", time + GST_BUFFER_DURATION (buffer),
          frame_time (run, MIN ((row + rows) * group, shape->frames)), error);
}

static void
check_caps (const SpecRig *rig, const SpecRigRun *run, gsize row_bytes)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GpuSpectrogramInfo) info = gpu_spectrogram_info_new_from_caps (rig->caps, &error);
  if (!info)
    fail ("%s", error->message);
  else if (info->frame_bytes != row_bytes || info->rate != analysis_rate (run) ||
      info->input_rate != run->input.rate || info->hop_size != (guint) run->settings.hop_size)
    fail ("frames came under the wrong caps, %s", gst_caps_to_string (rig->caps));
}

static GBytes *
take_rows (
    SpecRig *rig, const SpecRigRun *run, SpecReference *reference, gint64 row, gint64 end_row)
{
  const SpecReferenceShape shape = spec_reference_shape (reference);
  const gsize row_bytes = sizeof (float) * shape.channels * shape.values;
  GByteArray *values = g_byte_array_new ();
  while (row < end_row) {
    g_autoptr (GstBuffer) buffer = spec_rig_pull (rig);
    g_autoptr (GError) error = NULL;
    GstMapInfo map;
    check_caps (rig, run, row_bytes);
    if (!gst_buffer_map (buffer, &map, GST_MAP_READ))
      fail ("a buffer cannot be mapped");
    const gint64 rows = map.size / row_bytes;
    if (row + rows > end_row)
      fail ("a buffer of %zu bytes at row %" G_GINT64_FORMAT, map.size, row);
    if (!spec_run_check_buffer (run, &shape, buffer, row, rig->offset, &error) ||
        !spec_reference_check (reference, row, rows, (const float *) map.data, &error))
      fail ("with %s: %s", spec_settings_to_string (&run->settings), error->message);
    g_byte_array_append (values, map.data, map.size);
    gst_buffer_unmap (buffer, &map);
    row += rows;
    rig->offset += rows;
  }
  return g_byte_array_free_to_bytes (values);
}

GBytes *
spec_rig_take_rows (SpecRig *rig, const SpecRigRun *run, gint64 first_row, gint64 end_row)
{
  g_autoptr (SpecReference) reference =
      spec_reference_new (&run->settings, &run->input, &run->signal);
  return take_rows (rig, run, reference, first_row, end_row);
}

GBytes *
spec_rig_take_run (SpecRig *rig, const SpecRigRun *run)
{
  g_autoptr (SpecReference) reference =
      spec_reference_new (&run->settings, &run->input, &run->signal);
  return take_rows (rig, run, reference, 0, spec_reference_shape (reference).rows);
}

void
spec_rig_expect_run (SpecRig *rig, const SpecRigRun *run)
{
  g_bytes_unref (spec_rig_take_run (rig, run));
}

GBytes *
spec_rig_analyse (SpecRig *rig, const SpecRigRun *run, gint64 step)
{
  spec_rig_push_run (rig, run, step);
  spec_rig_send (rig, gst_event_new_eos ());
  GBytes *values = spec_rig_take_run (rig, run);
  spec_rig_expect_event (rig, GST_EVENT_EOS);
  return values;
}

void
spec_rig_check (SpecRig *rig, const SpecRigRun *run, gint64 step)
{
  g_bytes_unref (spec_rig_analyse (rig, run, step));
}

char *
spec_rig_take_message (SpecRig *rig, GstMessageType type, const char *words)
{
  g_autoptr (GstMessage) message =
      gst_bus_pop_filtered (rig->bus, GST_MESSAGE_ERROR | GST_MESSAGE_WARNING);
  fail_unless (message, "no %s was posted", gst_message_type_get_name (type));

  g_autoptr (GError) error = NULL;
  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR)
    gst_message_parse_error (message, &error, NULL);
  else
    gst_message_parse_warning (message, &error, NULL);
  fail_unless (GST_MESSAGE_TYPE (message) == type && strstr (error->message, words),
      "wanted %s with \"%s\", got %s: %s", gst_message_type_get_name (type), words,
      GST_MESSAGE_TYPE_NAME (message), error->message);
  return g_strdup (error->message);
}

void
spec_rig_expect_message (SpecRig *rig, GstMessageType type, const char *words)
{
  g_free (spec_rig_take_message (rig, type, words));
}
