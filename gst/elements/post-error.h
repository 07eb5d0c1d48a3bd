#pragma once

#include <gst/gst.h>

/* GST_ELEMENT_ERROR for a GError of one of GStreamer's domains. */
#define SPEC_POST_ERROR(element, error)                                                            \
  gst_element_message_full (GST_ELEMENT (element), GST_MESSAGE_ERROR, (error)->domain,             \
      (error)->code, g_strdup ((error)->message), NULL, __FILE__, GST_FUNCTION, __LINE__)
