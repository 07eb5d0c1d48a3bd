#include "gst/elements/sink/utc.h"

GstClockTime
spec_buffer_get_utc (GstBuffer *buffer)
{
  static GstStaticCaps unix_time = GST_STATIC_CAPS ("timestamp/x-unix");
  g_autoptr (GstCaps) reference = gst_static_caps_get (&unix_time);
  const GstReferenceTimestampMeta *meta =
      gst_buffer_get_reference_timestamp_meta (buffer, reference);
  return meta ? meta->timestamp : GST_CLOCK_TIME_NONE;
}

char *
spec_utc_to_string (GstClockTime utc)
{
  g_autoptr (GDateTime) epoch = g_date_time_new_from_unix_utc (0);
  g_autoptr (GDateTime) moment = g_date_time_add (epoch, (GTimeSpan) (utc / GST_USECOND));
  return g_date_time_format_iso8601 (moment);
}
