#pragma once

#include <gst/gst.h>

#define GST_TYPE_GPU_SPECTROGRAM (gst_gpu_spectrogram_get_type ())
G_DECLARE_FINAL_TYPE (GstGpuSpectrogram, gst_gpu_spectrogram, GST, GPU_SPECTROGRAM, GstElement)

GST_ELEMENT_REGISTER_DECLARE (gpuspectrogram);
