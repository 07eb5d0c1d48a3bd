/* The element's category for GST_DEBUG. */
#pragma once

#include <gst/gst.h>

GST_DEBUG_CATEGORY_EXTERN (spec_spectrogram_debug);
#define GST_CAT_DEFAULT spec_spectrogram_debug
