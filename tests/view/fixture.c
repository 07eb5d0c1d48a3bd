#include "tests/view/fixture.h"

#include <gst/video/video.h>

GstCaps *
new_spectrogram_caps (const char *fields)
{
  /* Of two fields with one name, the later counts. */
  g_autofree char *text = g_strconcat (
      "audio/x-spectrogram, format=F32LE, rate=16000, channels=1, bins=81, framerate=100/1, "
      "axis=linear, first-frequency=0.0, last-frequency=8000.0, center-offset=80, fft-size=160, "
      "hop-size=160, output=power",
      *fields ? ", " : "", fields, NULL);
  GstCaps *caps = gst_caps_from_string (text);
  fail_unless (caps, "%s", text);
  return caps;
}

gboolean
view_set_caps (View *view, const char *fields)
{
  g_autoptr (GstCaps) caps = new_spectrogram_caps (fields);
  gst_structure_get_int (gst_caps_get_structure (caps, 0), "channels", (gint *) &view->channels);
  gst_structure_get_int (gst_caps_get_structure (caps, 0), "bins", (gint *) &view->bins);
  /* A pushed sticky event succeeds even where it is refused. */
  g_autoptr (GstPad) pad = gst_element_get_static_pad (view->harness->element, "sink");
  gst_harness_push_event (view->harness, gst_event_new_caps (caps));
  g_autoptr (GstCaps) taken = gst_pad_get_current_caps (pad);
  return taken && gst_caps_is_equal (taken, caps);
}

void
view_set_video (View *view, const char *video)
{
  g_autofree char *text = g_strconcat ("video/x-raw", *video ? ", " : "", video, NULL);
  gst_harness_set_sink_caps_str (
      view->harness, strcspn (video, "/") < strcspn (video, "=") ? video : text);
}

void
view_seek (View *view, GstClockTime start, GstClockTime stop, gboolean flush)
{
  if (flush) {
    fail_unless (gst_harness_push_event (view->harness, gst_event_new_flush_start ()));
    fail_unless (gst_harness_push_event (view->harness, gst_event_new_flush_stop (TRUE)));
  }
  GstSegment segment;
  gst_segment_init (&segment, GST_FORMAT_TIME);
  segment.start = segment.time = start;
  segment.stop = stop;
  fail_unless (gst_harness_push_event (view->harness, gst_event_new_segment (&segment)));
  view->frames_pushed = start / FRAME;
}

View *
view_new (const char *properties, const char *video, const char *fields)
{
  g_autofree char *description = g_strconcat ("spectrogramview ", properties, NULL);
  g_autoptr (GError) error = NULL;
  g_autoptr (GstElement) element = gst_object_ref_sink (gst_parse_launch (description, &error));
  fail_if (error, "%s", error ? error->message : "");

  View *view = g_new0 (View, 1);
  view->bus = gst_bus_new ();
  gst_element_set_bus (element, view->bus);
  view->harness = gst_harness_new_with_element (element, "sink", "src");
  view_set_video (view, video);
  if (fields) {
    fail_unless (view_set_caps (view, fields));
    view_seek (view, 0, GST_CLOCK_TIME_NONE, FALSE);
  }
  return view;
}

void
view_free (View *view)
{
  gst_bus_set_flushing (view->bus, TRUE);
  gst_harness_teardown (view->harness);
  gst_object_unref (view->bus);
  g_free (view);
}

GstBuffer *
view_new_frames (View *view, guint count, float value)
{
  const gsize size = (gsize) count * view->channels * view->bins;
  float *values = g_new (float, size);
  for (gsize i = 0; i < size; i++)
    values[i] = value;
  GstBuffer *buffer = gst_buffer_new_wrapped (values, size * sizeof *values);
  GST_BUFFER_PTS (buffer) = view->frames_pushed * FRAME;
  view->frames_pushed += count;
  return buffer;
}

void
view_set_value (View *view, GstBuffer *frames, guint frame, guint channel, guint bin, float value)
{
  const gsize index = ((gsize) frame * view->channels + channel) * view->bins + bin;
  fail_unless (gst_buffer_fill (frames, index * sizeof value, &value, sizeof value) > 0);
}

void
view_push (View *view, GstBuffer *frames)
{
  fail_unless_equals_int (gst_harness_push (view->harness, frames), GST_FLOW_OK);
}

void
view_push_level (View *view, guint count, float value)
{
  view_push (view, view_new_frames (view, count, value));
}

void
view_push_tone (View *view, guint count, guint channel, guint bin)
{
  GstBuffer *frames = view_new_frames (view, count, QUIET);
  for (guint frame = 0; frame < count; frame++)
    view_set_value (view, frames, frame, channel, bin, 1);
  view_push (view, frames);
}

char *
view_pop_message (View *view, GstMessageType type)
{
  g_autoptr (GstMessage) message = gst_bus_pop_filtered (view->bus, type);
  g_autoptr (GError) error = NULL;
  if (!message)
    return NULL;
  gst_structure_get (gst_message_get_structure (message), "gerror", G_TYPE_ERROR, &error, NULL);
  return g_strdup (error->message);
}

void
view_assert_message (View *view, GstMessageType type, const char *words)
{
  g_autofree char *text = view_pop_message (view, type);
  fail_unless (
      text && strstr (text, words), "\"%s\" is not in: %s", words, text ? text : "nothing");
}

GstEvent *
view_pull_event (View *view, GstEventType type)
{
  GstEvent *event = NULL;
  while ((event = gst_harness_try_pull_event (view->harness)) && GST_EVENT_TYPE (event) != type)
    gst_event_unref (event);
  return event;
}

Picture *
picture_new (GstElement *element, GstBuffer *buffer, const GstCaps *caps)
{
  GstVideoInfo info;
  fail_unless (buffer, "no picture came");
  fail_unless (gst_video_info_from_caps (&info, caps));
  Picture *p = g_new (Picture, 1);
  *p = (Picture){.buffer = buffer, .width = info.width, .height = info.height};
  fail_unless (gst_buffer_map (buffer, &p->map, GST_MAP_READ));
  fail_unless_equals_uint64 (p->map.size, info.size);

  g_autoptr (GstStructure) geometry = NULL;
  g_object_get (element, "geometry", &geometry, NULL);
  fail_unless (gst_structure_get (geometry, "x", G_TYPE_INT, &p->x, "y", G_TYPE_INT, &p->y, "width",
      G_TYPE_INT, &p->plot_width, "panel-height", G_TYPE_INT, &p->panel_height, "panel-pitch",
      G_TYPE_INT, &p->panel_pitch, "start-time", G_TYPE_DOUBLE, &p->start_time, "end-time",
      G_TYPE_DOUBLE, &p->end_time, "min-frequency", G_TYPE_DOUBLE, &p->min_frequency,
      "max-frequency", G_TYPE_DOUBLE, &p->max_frequency, "min-level", G_TYPE_DOUBLE, &p->min_level,
      "max-level", G_TYPE_DOUBLE, &p->max_level, "unit", G_TYPE_STRING, &p->unit, NULL));
  return p;
}

void
picture_free (Picture *picture)
{
  gst_buffer_unmap (picture->buffer, &picture->map);
  gst_buffer_unref (picture->buffer);
  g_free (picture->unit);
  g_free (picture);
}

Picture *
view_pull_latest (View *view)
{
  while (gst_harness_buffers_in_queue (view->harness) > 1)
    gst_buffer_unref (gst_harness_pull (view->harness));
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (view->harness->sinkpad);
  return picture_new (view->harness->element, gst_harness_try_pull (view->harness), caps);
}

Picture *
view_finish (View *view)
{
  fail_unless (gst_harness_push_event (view->harness, gst_event_new_eos ()));
  return view_pull_latest (view);
}

GString *
view_finish_document (View *view)
{
  fail_unless (gst_harness_push_event (view->harness, gst_event_new_eos ()));
  fail_unless_equals_int (gst_harness_buffers_in_queue (view->harness), 1);
  g_autoptr (GBytes) bytes = gst_harness_take_all_data_as_bytes (view->harness);
  return g_string_new_len (g_bytes_get_data (bytes, NULL), g_bytes_get_size (bytes));
}

void
assert_svg_text (const GString *svg, const char *text)
{
  g_autofree char *element = g_markup_printf_escaped (">%s</text>", text);
  fail_unless (strstr (svg->str, element), "the picture does not say \"%s\"", text);
}

gdouble
read_svg_line (const GString *svg, guint number, guint column)
{
  g_auto (GStrv) lines = g_strsplit (svg->str, "points=\"", -1);
  fail_unless (number + 1 < g_strv_length (lines));
  g_auto (GStrv) numbers = g_strsplit_set (lines[g_strv_length (lines) - 1 - number], ", ", -1);
  assert_near (g_ascii_strtod (numbers[2 * column], NULL), column + 0.5, 0);
  return g_ascii_strtod (numbers[2 * column + 1], NULL);
}

void
assert_labels (const SpecTicks *ticks, const char *expected)
{
  g_autoptr (GString) text = g_string_new (ticks->unit ? ticks->unit : ticks->name);
  for (guint i = 0; i < ticks->count; i++)
    if (ticks->ticks[i].label[0])
      g_string_append_printf (text, " %s", ticks->ticks[i].label);
  fail_unless_equals_string (text->str, expected);
}

guint32
picture_get_color (const Picture *picture, gint x, gint y)
{
  /* Check's own assertions write to a pipe, which is slow for each pixel. */
  g_assert_true (x >= 0 && x < picture->width && y >= 0 && y < picture->height);
  return ((const guint32 *) picture->map.data)[y * picture->width + x] & 0xffffff;
}

static guint32
get_panel_color (const Picture *picture, guint channel, gint column, gint row)
{
  return picture_get_color (picture, picture->x + column,
      picture->y + channel * picture->panel_pitch + picture->panel_height - 1 - row);
}

gboolean
picture_has_data (const Picture *picture, guint channel, gint column, gint row)
{
  const guint32 color = get_panel_color (picture, channel, column, row);
  return color == (color & 0xff) * 0x010101;
}

gint
picture_get_gray (const Picture *picture, guint channel, gint column, gint row)
{
  if (!picture_has_data (picture, channel, column, row))
    ck_abort_msg ("channel %u has no data at column %d, row %d", channel, column, row);
  return get_panel_color (picture, channel, column, row) & 0xff;
}

gdouble
picture_get_level (const Picture *picture, guint channel, gint column, gint row)
{
  const gdouble share = (picture_get_gray (picture, channel, column, row) + 0.5) / 256;
  return picture->min_level + share * (picture->max_level - picture->min_level);
}

gdouble
picture_find_column (const Picture *picture, gdouble time)
{
  return (time - picture->start_time) / (picture->end_time - picture->start_time) *
      picture->plot_width;
}

/* Along the column where `row` is -1, and along the row where `column` is. */
static gdouble
find_loudest (const Picture *picture, guint channel, gint column, gint row)
{
  gint loudest = 0;
  gint first = 0;
  gint last = 0;
  for (gint i = 0; i < (row < 0 ? picture->panel_height : picture->plot_width); i++) {
    const gint x = row < 0 ? column : i;
    const gint y = row < 0 ? i : row;
    const gint gray =
        picture_has_data (picture, channel, x, y) ? picture_get_gray (picture, channel, x, y) : 0;
    first = gray > loudest ? i : first;
    last = gray >= loudest ? i : last;
    loudest = MAX (loudest, gray);
  }
  return loudest > 0 ? (first + last + 1) / 2.0 : NAN;
}

gdouble
picture_find_loudest_row (const Picture *picture, guint channel, gint column)
{
  return find_loudest (picture, channel, column, -1);
}

gdouble
picture_find_loudest_column (const Picture *picture, guint channel, gint row)
{
  return find_loudest (picture, channel, -1, row);
}
