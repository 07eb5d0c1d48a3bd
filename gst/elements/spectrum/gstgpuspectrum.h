#pragma once

#include <gst/audio/gstaudiofilter.h>

#define GST_TYPE_GPU_SPECTRUM (gst_gpu_spectrum_get_type ())
G_DECLARE_FINAL_TYPE (GstGpuSpectrum, gst_gpu_spectrum, GST, GPU_SPECTRUM, GstAudioFilter)

GST_ELEMENT_REGISTER_DECLARE (gpuspectrum);
