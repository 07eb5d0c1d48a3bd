/* The event that tells a sink that the stream lacks some of its input, and why. A source sends EOS
 * after an error too, so EOS alone does not show that a result is complete. Not installed. */
#pragma once

#include <gst/gst.h>

#define SPEC_INCOMPLETE_EVENT "spectrogram-incomplete"

/* `reason` is one or more whole sentences for the user. The event is serialized and not sticky,
 * so send it before EOS. */
static inline GstEvent *
spec_incomplete_event_new (const char *reason)
{
  g_autofree char *valid = g_utf8_make_valid (reason, -1); /* it may hold a file's name */
  return gst_event_new_custom (GST_EVENT_CUSTOM_DOWNSTREAM,
      gst_structure_new (SPEC_INCOMPLETE_EVENT, "reason", G_TYPE_STRING, valid, NULL));
}

/* Returns the reason, which the event owns, or NULL for any other event. */
static inline const char *
spec_incomplete_event_get_reason (GstEvent *event)
{
  if (GST_EVENT_TYPE (event) != GST_EVENT_CUSTOM_DOWNSTREAM ||
      !gst_event_has_name (event, SPEC_INCOMPLETE_EVENT))
    return NULL;
  return gst_structure_get_string (gst_event_get_structure (event), "reason");
}
