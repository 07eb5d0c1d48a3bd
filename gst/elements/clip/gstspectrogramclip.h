#pragma once

#include <gst/gst.h>

#define GST_TYPE_SPECTROGRAM_CLIP (gst_spectrogram_clip_get_type ())
G_DECLARE_FINAL_TYPE (GstSpectrogramClip, gst_spectrogram_clip, GST, SPECTROGRAM_CLIP, GstElement)

GST_ELEMENT_REGISTER_DECLARE (spectrogramclip);
