#pragma once

#include <gst/gst.h>

#define GST_TYPE_SPECTROGRAM_VIEW (gst_spectrogram_view_get_type ())
G_DECLARE_FINAL_TYPE (GstSpectrogramView, gst_spectrogram_view, GST, SPECTROGRAM_VIEW, GstElement)

/* `plugin` is NULL in a program that links the element statically. */
gboolean spec_view_register (GstPlugin *plugin);
