/* How spectrogramclip describes its clips to the elements behind it. */
#pragma once

#include "engine/clip/format.h"
#include "gst/lib/gpuspectrogram.h"

#define SPEC_CLIP_EVENT "spectrogram-clip"
#define SPEC_CLIP_CAPS                                                                             \
  "other/tensors, format=(string)static, num_tensors=(int)1, types=(string){float32, float16}"

/* One frame of such a stream, as the engine describes it. */
SpecShape spec_shape_from_info (const GpuSpectrogramInfo *info);

guint64 spec_clip_format_get_bytes (const SpecClipFormat *format, const GpuSpectrogramInfo *info);

/* NNStreamer's caps, without a frame rate. */
GstCaps *spec_clip_format_to_caps (const SpecClipFormat *format, const GpuSpectrogramInfo *info);

/* The sticky event that holds the format and the spectrogram's caps. */
GstEvent *spec_clip_event_new (const SpecClipFormat *format, GstCaps *spectrogram);

/* The spectrogram's caps, or NULL where such an event lacks a field. `format` gets no tables. */
GstCaps *spec_clip_event_parse (GstEvent *event, SpecClipFormat *format);
