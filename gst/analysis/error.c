#include "gst/analysis/error.h"

G_DEFINE_QUARK (gpuspectrogram_error, spec_error)
