/* UTC, as buffers carry it and as files show it. Times are nanoseconds since 1970. */
#pragma once

#include <gst/gst.h>

/* The time in a buffer's timestamp/x-unix meta, or GST_CLOCK_TIME_NONE. */
GstClockTime spec_buffer_get_utc (GstBuffer *buffer);

/* ISO 8601, such as "2024-05-01T12:00:00Z", with microseconds if there are any. */
char *spec_utc_to_string (GstClockTime utc);
