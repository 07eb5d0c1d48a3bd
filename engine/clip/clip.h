/* Turns frames into the tensors of clips. SpecGpuClipper does the same on a GPU. */
#pragma once

#include "engine/clip/format.h"
#include "engine/clip/normalize.h"
#include "engine/clip/set.h"

/* Where a clip is a whole run, it has padding only to fill an array. That is masked. */
SpecNormalization spec_clip_get_normalization (const SpecClipFormat *format);

/* The format's mean and std for each band, and its DCT as [bands][mfcc]. Free both with g_free ().
 */
SpecBandScale *spec_clip_new_given_scales (const SpecClipFormat *format, guint bands);
float *spec_clip_new_dct (const SpecClipFormat *format, guint bands);

/* Kernels count the values of a set's clips in 31 bits, with their padding. */
static inline gint64
spec_clip_set_count_most_clips (const SpecShape *frame, gint64 length)
{
  return MAX (G_MAXINT32 / length / frame->channels / spec_shape_values (frame), 1);
}

/* One thread at a time may use a clipper. */
typedef struct SpecClipper SpecClipper;

/* `shape` is that of one frame. */
SpecClipper *spec_clipper_new (const SpecClipFormat *format, const SpecShape *shape);
void spec_clipper_free (SpecClipper *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (SpecClipper, spec_clipper_free)

void spec_clipper_fill (SpecClipper *self, const SpecClipSet *set);
void spec_clipper_fill_one (SpecClipper *self, const SpecClipSet *set, guint signal, guint clip);
