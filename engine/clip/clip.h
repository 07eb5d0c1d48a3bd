/* Turns frames into a clip's tensor. SpecGpuClipper does the same on a GPU. */
#pragma once

#include "engine/clip/format.h"
#include "engine/clip/normalize.h"

typedef struct {
  const void *frames; /* [real_frames][channels][bins], as a plan gives them */
  guint real_frames;  /* at most the format's `frames`; the rest is padding */
  void *tensor;       /* room for the format's `frames` frames of spec_clip_output_shape () */
} SpecClip;

SpecNormalization spec_clip_get_normalization (const SpecClipFormat *format);

/* The format's mean and std for each band, and its DCT as [bands][mfcc]. Free both with g_free ().
 */
SpecBandScale *spec_clip_new_given_scales (const SpecClipFormat *format, guint bands);
float *spec_clip_new_dct (const SpecClipFormat *format, guint bands);

/* The format's `frames` is not 0, and `shape` is that of one frame. */
void spec_clip_fill (const SpecClipFormat *format, const SpecShape *shape, const SpecClip *clip);
