/* recordingsrc: the audio of a file, a pipe or a folder. */
#pragma once

#include <gst/base/gstbasesrc.h>

#define GST_TYPE_RECORDING_SRC (gst_recording_src_get_type ())
G_DECLARE_FINAL_TYPE (GstRecordingSrc, gst_recording_src, GST, RECORDING_SRC, GstBaseSrc)

GST_ELEMENT_REGISTER_DECLARE (recordingsrc);
