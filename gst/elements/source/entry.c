#include "gst/elements/source/entry.h"

#define ANNOUNCEMENT "spec-packet"

typedef struct {
  GstClockTime time;
  gboolean has_asked;
} Seek;

static void
post (GstPad *pad, GstStructure *contents)
{
  GstElement *element = GST_PAD_PARENT (pad);
  gst_element_post_message (element, gst_message_new_application (GST_OBJECT (element), contents));
}

void
spec_entry_seek (const SpecEntry *entry, GstElement *demuxer)
{
  if (!gst_element_seek_simple (
          demuxer, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH | GST_SEEK_FLAG_ACCURATE, entry->time))
    GST_ELEMENT_ERROR (demuxer, STREAM, DEMUX, ("The demuxer cannot seek."), (NULL));
}

/* The first packet blocks the demuxer here until the seek flushes it, because appsrc can give stale
 * bytes to a demuxer that reads during a seek. Then the packets before the target are dropped. */
static GstPadProbeReturn
wait_for_seek (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  Seek *seek = data;
  if (seek->has_asked)
    return GST_BUFFER_PTS (GST_PAD_PROBE_INFO_BUFFER (info)) >= seek->time ? GST_PAD_PROBE_REMOVE
                                                                           : GST_PAD_PROBE_DROP;
  seek->has_asked = TRUE;
  post (pad, gst_structure_new_empty (SPEC_ENTRY_WAITS_FOR_SEEK));
  return GST_PAD_PROBE_OK;
}

/* A segment may start with a picture that is later than the first audio packets, and a parser would
 * then drop those. */
static GstPadProbeReturn
open_segment (GstPad *pad, GstPadProbeInfo *info, gpointer unused)
{
  GstEvent *event = GST_PAD_PROBE_INFO_EVENT (info);
  if (GST_EVENT_TYPE (event) != GST_EVENT_SEGMENT)
    return GST_PAD_PROBE_OK;
  GstSegment segment;
  gst_event_copy_segment (event, &segment);
  segment.start = 0;
  GST_PAD_PROBE_INFO_DATA (info) = gst_event_new_segment (&segment);
  gst_event_unref (event);
  return GST_PAD_PROBE_OK;
}

void
spec_entry_steer_demuxer (const SpecEntry *entry, GstPad *track)
{
  if (entry->is_midway)
    gst_pad_add_probe (track, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, open_segment, NULL, NULL);
  if (entry->time > 0)
    gst_pad_add_probe (track, GST_PAD_PROBE_TYPE_BLOCK | GST_PAD_PROBE_TYPE_BUFFER, wait_for_seek,
        g_memdup2 (&(Seek){.time = entry->time}, sizeof (Seek)), g_free);
}

/* flacparse adds a header of its own, and does not flag it. */
static gboolean
is_header (GstBuffer *buffer, const GstCaps *caps)
{
  return GST_BUFFER_FLAG_IS_SET (buffer, GST_BUFFER_FLAG_HEADER) ||
      (gst_structure_has_name (gst_caps_get_structure (caps, 0), "audio/x-flac") &&
          gst_buffer_memcmp (buffer, 0, "\xFF", 1) != 0);
}

static GstPadProbeReturn
announce (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  guint *left = data;
  GstBuffer *buffer = GST_PAD_PROBE_INFO_BUFFER (info);
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);
  if (!caps || is_header (buffer, caps))
    return GST_PAD_PROBE_OK;
  g_autofree char *id = gst_pad_get_stream_id (pad);
  g_autoptr (GstSample) packet = gst_sample_new (
      buffer, caps, NULL, gst_structure_new ("info", "stream-id", G_TYPE_STRING, id, NULL));
  post (pad, gst_structure_new (ANNOUNCEMENT, "packet", GST_TYPE_SAMPLE, packet, NULL));
  return --*left > 0 ? GST_PAD_PROBE_OK : GST_PAD_PROBE_REMOVE;
}

void
spec_entry_announce_packets (const SpecEntry *entry, GstPad *packets)
{
  if (entry->announced_packets > 0)
    gst_pad_add_probe (packets, GST_PAD_PROBE_TYPE_BUFFER, announce,
        g_memdup2 (&entry->announced_packets, sizeof (guint)), g_free);
}

GstSample *
spec_entry_parse_announcement (GstMessage *message)
{
  GstSample *packet = NULL;
  if (gst_message_has_name (message, ANNOUNCEMENT))
    gst_structure_get (
        gst_message_get_structure (message), "packet", GST_TYPE_SAMPLE, &packet, NULL);
  return packet;
}
