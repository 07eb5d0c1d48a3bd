#pragma once

#include <gst/audio/gstaudiofilter.h>

#include "gst/elements/spectrum/meter.h"

#define GST_TYPE_GPU_SPECTRUM (gst_gpu_spectrum_get_type ())
G_DECLARE_FINAL_TYPE (GstGpuSpectrum, gst_gpu_spectrum, GST, GPU_SPECTRUM, GstAudioFilter)

GST_ELEMENT_REGISTER_DECLARE (gpuspectrum);

/* The bus message of GStreamer's spectrum element. Where one of the reading's arrays is NULL, the
 * message lacks that field. */
GstMessage *spec_spectrum_message_new (GstElement *source, const GstSegment *segment,
    const SpecMeterShape *shape, const SpecReading *reading);
