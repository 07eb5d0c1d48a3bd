/* A clip is a fixed number of frames, laid out and normalised as a model takes them. */
#pragma once

#include "engine/plan/settings.h"
#include "engine/plan/shape.h"
#include "engine/tables/table.h"

typedef enum {
  SPEC_NORMALIZE_NONE,
  SPEC_NORMALIZE_WHISPER,
  SPEC_NORMALIZE_AST,
  SPEC_NORMALIZE_PER_BAND,
  SPEC_NORMALIZE_TOP_DB,
  SPEC_NORMALIZE_MEAN_STD,
} SpecNormalize;

typedef enum {
  SPEC_LAYOUT_FRAMES_BINS,
  SPEC_LAYOUT_BINS_FRAMES,
} SpecClipLayout;

const char *spec_normalize_name (SpecNormalize normalize);
const char *spec_layout_name (SpecClipLayout layout);

typedef struct {
  guint frames; /* 0 makes one clip of a whole run */
  guint step;   /* in frames, from one clip to the next; 0 is `frames` */
  SpecNormalize normalize;
  SpecClipLayout layout;
  guint mfcc; /* the coefficients of a DCT after normalising, or 0 */

  /* One number, or one for each band. NULL is a mean of 0 and a deviation of 1. */
  SpecTable *mean;
  SpecTable *std;
} SpecClipFormat;

/* A copy owns its tables. Start `to` from all zeros, which is what clearing leaves. */
void spec_clip_format_copy (SpecClipFormat *to, const SpecClipFormat *from);
void spec_clip_format_clear (SpecClipFormat *format);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (SpecClipFormat, spec_clip_format_clear)

/* The shape of one frame of the tensor. It has the type of `frame`. */
SpecShape spec_clip_output_shape (const SpecClipFormat *format, const SpecShape *frame);

/* Refuses a format that cannot work. `frame` is the shape of the frames, or NULL if that is not
 * known yet. */
gboolean spec_clip_format_check (
    const SpecClipFormat *format, const SpecShape *frame, GError **error);

/* Returns a warning if the normalisation is meant for another logarithm than `log`; else NULL. */
char *spec_clip_format_dup_warning (const SpecClipFormat *format, SpecLog log);
