#include "gst/elements/upstream.h"

#include "gst/elements/elements.h"

#define GST_CAT_DEFAULT spec_spectrogram_debug

GstClockTime
spec_ask_upstream (GstPad *sinkpad, SpecWorkload *workload)
{
  g_autoptr (GstQuery) latency = gst_query_new_latency ();
  GstClockTime least = 0;
  if (gst_pad_peer_query (sinkpad, latency))
    gst_query_parse_latency (latency, &workload->live, &least, NULL);
  gint64 duration;
  if (!workload->live && gst_pad_peer_query_duration (sinkpad, GST_FORMAT_TIME, &duration))
    workload->duration = MAX (duration, 0);
  GST_DEBUG_OBJECT (sinkpad, "upstream is %slive, and lasts %" GST_TIME_FORMAT " (0 is unknown)",
      workload->live ? "" : "not ", GST_TIME_ARGS (workload->duration));
  return workload->live ? least : GST_CLOCK_TIME_NONE;
}

static gboolean
accepts_seek (GstObject *element, GstEvent *event)
{
  gdouble rate;
  GstFormat format;
  gst_event_parse_seek (event, &rate, &format, NULL, NULL, NULL, NULL, NULL);
  if (rate < 0)
    GST_ELEMENT_WARNING (element, CORE, SEEK,
        ("The seek was refused: spectra can only be made of audio that plays forwards."), (NULL));
  return rate > 0 && format == GST_FORMAT_TIME;
}

gboolean
spec_pass_event_upstream (GstPad *sinkpad, GstEvent *event)
{
  /* A late picture is no reason for upstream to drop audio. */
  const gboolean is_qos = GST_EVENT_TYPE (event) == GST_EVENT_QOS;
  if (is_qos ||
      (GST_EVENT_TYPE (event) == GST_EVENT_SEEK &&
          !accepts_seek (GST_OBJECT_PARENT (sinkpad), event))) {
    GST_LOG_OBJECT (sinkpad, "dropping %" GST_PTR_FORMAT, event);
    gst_event_unref (event);
    return is_qos;
  }
  GST_DEBUG_OBJECT (sinkpad, "passing %" GST_PTR_FORMAT " upstream", event);
  return gst_pad_push_event (sinkpad, event);
}

gboolean
spec_pass_query_upstream (GstPad *srcpad, GstQuery *query)
{
  GstFormat format = GST_FORMAT_TIME;
  switch (GST_QUERY_TYPE (query)) {
    case GST_QUERY_CONVERT:
      return FALSE;
    case GST_QUERY_POSITION:
      gst_query_parse_position (query, &format, NULL);
      break;
    case GST_QUERY_DURATION:
      gst_query_parse_duration (query, &format, NULL);
      break;
    case GST_QUERY_SEEKING:
      gst_query_parse_seeking (query, &format, NULL, NULL, NULL);
      break;
    default:
      break;
  }
  return format == GST_FORMAT_TIME &&
      gst_pad_query_default (srcpad, GST_OBJECT_PARENT (srcpad), query);
}
