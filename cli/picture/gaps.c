#include "cli/picture/gaps.h"

typedef struct {
  GstClockTime longest;
  GstClockTime end;     /* of the audio so far, or the segment's start, in the input's time */
  GstClockTime removed; /* from the gaps so far */
  gboolean has_audio;
} Timeline;

/* Takes `event`, and returns it with no stop: audiorate would add silence up to that. */
static GstEvent *
start_segment (Timeline *timeline, GstEvent *event)
{
  GstSegment segment;
  gst_event_copy_segment (event, &segment);
  gst_event_unref (event);
  *timeline = (Timeline){.longest = timeline->longest, .end = segment.start};
  segment.stop = GST_CLOCK_TIME_NONE;
  return gst_event_new_segment (&segment);
}

static GstBuffer *
move_buffer (Timeline *timeline, GstPad *pad, GstBuffer *buffer)
{
  const GstClockTime pts = GST_BUFFER_PTS (buffer);
  if (GST_BUFFER_IS_DISCONT (buffer) && pts > timeline->end) {
    const GstClockTime gap = pts - timeline->end;
    const GstClockTime kept = timeline->has_audio ? MIN (gap, timeline->longest) : 0;
    /* With this event, the audio before the gap scrolls away under its own dates. */
    if (kept > 0)
      gst_pad_push_event (pad, gst_event_new_gap (timeline->end - timeline->removed, kept));
    timeline->removed += gap - kept;
  }
  timeline->end = pts + GST_BUFFER_DURATION (buffer);
  timeline->has_audio = TRUE;
  buffer = gst_buffer_make_writable (buffer);
  GST_BUFFER_PTS (buffer) = pts - timeline->removed;
  GST_BUFFER_DTS (buffer) = GST_CLOCK_TIME_NONE;
  return buffer;
}

static GstPadProbeReturn
on_data (GstPad *pad, GstPadProbeInfo *info, gpointer timeline)
{
  gpointer data = GST_PAD_PROBE_INFO_DATA (info);
  if (GST_IS_BUFFER (data))
    GST_PAD_PROBE_INFO_DATA (info) = move_buffer (timeline, pad, data);
  else if (GST_EVENT_TYPE (data) == GST_EVENT_SEGMENT)
    GST_PAD_PROBE_INFO_DATA (info) = start_segment (timeline, data);
  return GST_PAD_PROBE_OK;
}

void
spec_picture_shorten_gaps (GstPad *pad, GstClockTime longest)
{
  Timeline *timeline = g_new (Timeline, 1);
  *timeline = (Timeline){.longest = longest};
  gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, on_data,
      timeline, g_free);
}
