/* Sums of times, and an element's latency, for both plugins. Not installed. */
#pragma once

#include <gst/gst.h>

/* `a` + `b`, but never beyond the last valid time. */
static inline GstClockTime
spec_time_add (GstClockTime a, GstClockTime b)
{
  const GstClockTime last = GST_CLOCK_TIME_NONE - 1;
  return a > last || b > last - a ? last : a + b;
}

/* Sets a latency that the element's object lock guards, and tells the pipeline if it changed. */
static inline void
spec_latency_set (GstElement *element, GstClockTime *stored, GstClockTime latency)
{
  GST_OBJECT_LOCK (element);
  const gboolean changed = latency != *stored;
  *stored = latency;
  GST_OBJECT_UNLOCK (element);
  if (changed)
    gst_element_post_message (element, gst_message_new_latency (GST_OBJECT (element)));
}

/* Adds an element's own latency to upstream's answer. */
static inline void
spec_latency_add_to_query (GstQuery *query, GstClockTime own)
{
  gboolean live = FALSE;
  GstClockTime least = 0;
  GstClockTime most = 0;
  gst_query_parse_latency (query, &live, &least, &most);
  gst_query_set_latency (query, live, spec_time_add (least, own),
      GST_CLOCK_TIME_IS_VALID (most) ? spec_time_add (most, own) : most);
}
