/* Turns a clip's frames into the tensor that a model takes. */
#pragma once

#include "gst/elements/clip/format.h"

/* `frames` holds `real_frames` frames, from 1 to format->frames; `tensor` has room for
 * format->frames of them. */
void spec_clip_fill_tensor (const SpecClipFormat *format, const GpuSpectrogramInfo *info,
    const float *frames, gsize real_frames, float *tensor);
