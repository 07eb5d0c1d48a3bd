#pragma once

#include <gst/base/gstbasesink.h>

#define GST_TYPE_SPECTROGRAM_SINK (gst_spectrogram_sink_get_type ())
G_DECLARE_FINAL_TYPE (GstSpectrogramSink, gst_spectrogram_sink, GST, SPECTROGRAM_SINK, GstBaseSink)

GST_ELEMENT_REGISTER_DECLARE (spectrogramsink);
