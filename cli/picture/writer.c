#include "cli/picture/writer.h"

typedef struct {
  SpecOutputFile *file;
  guint64 offset;
} Writer;

static void
write_buffer (GstElement *sink, GstBuffer *buffer, GstPad *pad, gpointer data)
{
  Writer *writer = data;
  gsize size = 0;
  g_autofree gpointer bytes = NULL;
  gst_buffer_extract_dup (buffer, 0, gst_buffer_get_size (buffer), &bytes, &size);
  g_autoptr (GError) error = NULL;
  if (!spec_output_file_write (writer->file, bytes, size, &writer->offset, &error))
    gst_element_post_message (sink, gst_message_new_error (GST_OBJECT (sink), error, NULL));
}

/* A muxer goes back to fill in its header, by a segment in bytes. It asks first whether it may. */
static GstPadProbeReturn
follow_seeks (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  Writer *writer = data;
  if (GST_IS_QUERY (info->data) && GST_QUERY_TYPE (info->data) == GST_QUERY_SEEKING) {
    gst_query_set_seeking (info->data, GST_FORMAT_BYTES, TRUE, 0, -1);
    return GST_PAD_PROBE_HANDLED;
  }
  if (GST_IS_EVENT (info->data) && GST_EVENT_TYPE (info->data) == GST_EVENT_SEGMENT) {
    const GstSegment *segment;
    gst_event_parse_segment (info->data, &segment);
    if (segment->format == GST_FORMAT_BYTES)
      writer->offset = segment->start;
  }
  return GST_PAD_PROBE_OK;
}

void
spec_picture_write_to (GstElement *fakesink, SpecOutputFile *file)
{
  Writer *writer = g_memdup2 (&(Writer){.file = file}, sizeof (Writer));
  g_object_set (fakesink, "signal-handoffs", TRUE, NULL);
  g_signal_connect (fakesink, "handoff", G_CALLBACK (write_buffer), writer);
  gst_pad_add_probe (fakesink->sinkpads->data,
      GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM | GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM, follow_seeks,
      writer, g_free);
}
