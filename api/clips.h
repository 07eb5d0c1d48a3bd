/* How the frames of a signal fall into clips. */
#pragma once

#include "api/gpuspectrogram-analyzer.h"
#include "engine/clip/format.h"

/* Whether the format changes the frames at all. */
gboolean spec_makes_clips (const SpecClipFormat *format);

/* The frames from one clip's start to the next. The format's `frames` is not 0. */
static inline gint64
spec_clip_step (const SpecClipFormat *format)
{
  return format->step ? format->step : format->frames;
}

/* The clips that `frames` frames fill. The format's `frames` is not 0. */
gint64 spec_count_full_clips (const SpecClipFormat *format, gint64 frames);

/* The output of a whole signal that gives `frames` frames like `frame`. */
GpuSpectrogramShape spec_describe_output (
    const SpecClipFormat *format, const SpecShape *frame, gint64 frames);

/* Changes the shape's clips and frames, and its bytes with them. */
void spec_resize_output (GpuSpectrogramShape *shape, gint64 clips, gint64 frames);
