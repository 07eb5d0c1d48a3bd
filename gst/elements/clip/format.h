/* What a clip is, and how spectrogramclip tells that to the elements behind it. */
#pragma once

#include "gst/lib/gpuspectrogram.h"

#define SPEC_CLIP_EVENT "spectrogram-clip"
#define SPEC_CLIP_CAPS                                                                             \
  "other/tensors, format=(string)static, num_tensors=(int)1, types=(string)float32"

typedef enum {
  SPEC_NORMALIZE_NONE,
  SPEC_NORMALIZE_WHISPER,
  SPEC_NORMALIZE_AST,
  SPEC_NORMALIZE_PER_BAND,
  SPEC_NORMALIZE_TOP_DB,
} SpecNormalize;

typedef enum {
  SPEC_LAYOUT_FRAMES_BINS,
  SPEC_LAYOUT_BINS_FRAMES,
} SpecLayout;

#define SPEC_TYPE_NORMALIZE (spec_normalize_get_type ())
#define SPEC_TYPE_LAYOUT (spec_layout_get_type ())
GType spec_normalize_get_type (void);
GType spec_layout_get_type (void);

const char *spec_normalize_name (SpecNormalize normalize);
const char *spec_layout_name (SpecLayout layout);

typedef struct {
  guint frames;
  guint step;
  SpecNormalize normalize;
  SpecLayout layout;
} SpecClipFormat;

/* A clip's three sizes, outermost first. */
void spec_clip_format_get_shape (
    const SpecClipFormat *format, const GpuSpectrogramInfo *info, guint shape[3]);

/* NNStreamer's caps, without a frame rate. */
GstCaps *spec_clip_format_to_caps (const SpecClipFormat *format, const GpuSpectrogramInfo *info);

/* The sticky event that holds the format and the spectrogram's caps. */
GstEvent *spec_clip_event_new (const SpecClipFormat *format, GstCaps *spectrogram);

/* The spectrogram's caps, or NULL where such an event lacks a field. */
GstCaps *spec_clip_event_parse (GstEvent *event, SpecClipFormat *format);
