#include "config.h"

#include "gst/elements/elements.h"

GST_PLUGIN_DEFINE (GST_VERSION_MAJOR, GST_VERSION_MINOR, gpuspectrogram,
    "Spectrograms of audio, on the GPU or the CPU", spec_elements_register, VERSION, "MIT/X11",
    PACKAGE, ORIGIN)
