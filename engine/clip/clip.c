#include "engine/clip/clip.h"

/* AudioSet's, with which the Audio Spectrogram Transformer was trained. */
#define AST_MEAN (-4.2677393f)
#define AST_DEVIATION 4.5689974f

static const SpecNormalization normalizations[] = {
    [SPEC_NORMALIZE_NONE] = {0},
    [SPEC_NORMALIZE_WHISPER] =
        {.padding = -10, .scales = TRUE, .range = 8, .shift = 4, .divisor = 4},
    [SPEC_NORMALIZE_AST] = {.scales = TRUE, .shift = -AST_MEAN, .divisor = 2 * AST_DEVIATION},
    [SPEC_NORMALIZE_PER_BAND] = {.standardizes_bands = TRUE},
    /* The floor raises this padding to itself. */
    [SPEC_NORMALIZE_TOP_DB] = {.padding = -INFINITY, .scales = TRUE, .range = 80, .divisor = 1},
};

SpecNormalization
spec_clip_get_normalization (const SpecClipFormat *format)
{
  return normalizations[format->normalize];
}

/* Frames moved at a time when transposing, so that their cache lines are used up. */
#define TRANSPOSE_TILE 16

/* One channel of the tensor. Steps count floats. */
typedef struct {
  gsize frames;
  gsize real_frames;
  gsize bins;
  gsize parts; /* floats a bin */
  gsize frame_step;
  gsize bin_step;
} Plane;

static void
scale_tensor (SpecNormalization how, float *values, gsize count)
{
  float maximum = -INFINITY;
  for (gsize i = 0; how.range > 0 && i < count; i++)
    maximum = spec_clip_raise_maximum (maximum, values[i]);
  for (gsize i = 0; i < count; i++)
    values[i] = spec_clip_scale (how, maximum, values[i]);
}

static void
copy_channel (const Plane *plane, const float *from, gsize from_step, float *to)
{
  if (plane->bin_step == plane->parts) {
    for (gsize frame = 0; frame < plane->real_frames; frame++)
      memcpy (to + frame * plane->frame_step, from + frame * from_step,
          plane->bins * plane->parts * sizeof (float));
    return;
  }
  for (gsize first = 0; first < plane->real_frames; first += TRANSPOSE_TILE) {
    const gsize end = MIN (first + TRANSPOSE_TILE, plane->real_frames);
    for (gsize bin = 0; bin < plane->bins; bin++)
      for (gsize part = 0; part < plane->parts; part++)
        for (gsize frame = first; frame < end; frame++)
          to[frame * plane->frame_step + bin * plane->bin_step + part] =
              from[frame * from_step + bin * plane->parts + part];
  }
}

static void
pad_channel (const Plane *plane, float padding, float *to)
{
  for (gsize frame = plane->real_frames; frame < plane->frames; frame++)
    for (gsize bin = 0; bin < plane->bins; bin++)
      for (gsize part = 0; part < plane->parts; part++)
        to[frame * plane->frame_step + bin * plane->bin_step + part] = padding;
}

static void
standardize_band (float *band, gsize count, gsize step)
{
  gdouble sum = 0;
  for (gsize i = 0; i < count; i++)
    sum += band[i * step];
  const gdouble mean = sum / count;

  gdouble squares = 0;
  for (gsize i = 0; i < count; i++)
    squares += (band[i * step] - mean) * (band[i * step] - mean);
  const gdouble scale = spec_clip_band_scale (squares, count);

  for (gsize i = 0; i < count; i++)
    band[i * step] = (float) ((band[i * step] - mean) * scale);
}

void
spec_clip_fill (const SpecClipFormat *format, const SpecShape *shape, const SpecClip *clip)
{
  const SpecNormalization how = spec_clip_get_normalization (format);
  const gsize parts = shape->type == SPEC_TYPE_COMPLEX64 ? 2 : 1;
  const gsize row = shape->bins * parts;
  const gboolean frames_first = format->layout == SPEC_LAYOUT_FRAMES_BINS;
  const Plane plane = {
      .frames = format->frames,
      .real_frames = clip->real_frames,
      .bins = shape->bins,
      .parts = parts,
      .frame_step = frames_first ? row : parts,
      .bin_step = frames_first ? parts : format->frames * parts,
  };

  for (gsize channel = 0; channel < shape->channels; channel++) {
    float *to = clip->tensor + channel * plane.frames * row;
    copy_channel (&plane, clip->frames + channel * row, shape->channels * row, to);
    pad_channel (&plane, how.padding, to);
    if (how.standardizes_bands)
      for (gsize bin = 0; bin < plane.bins; bin++)
        standardize_band (to + bin * plane.bin_step, plane.real_frames, plane.frame_step);
  }

  if (how.scales)
    scale_tensor (how, clip->tensor, shape->channels * plane.frames * row);
}
