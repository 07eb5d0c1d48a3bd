/* A clip is a fixed number of frames, laid out and normalised as a model takes them. */
#pragma once

#include <glib-object.h>

#include "engine/plan/shape.h"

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
  guint frames; /* 0 makes one clip of a whole run */
  guint step;   /* in frames, from one clip to the next; 0 is `frames` */
  SpecNormalize normalize;
  SpecLayout layout;
} SpecClipFormat;

/* Refuses a format that cannot work. `frame` is the shape of the frames, or NULL if that is not
 * known yet. */
gboolean spec_clip_format_check (
    const SpecClipFormat *format, const SpecShape *frame, GError **error);
