#include "gst/elements/clip/tensor.h"

#include <math.h>

#define WHISPER_PADDING (-10.0f)
#define WHISPER_RANGE 8.0f
#define AST_MEAN (-4.2677393f)
#define AST_DEVIATION 4.5689974f
#define PER_BAND_EPSILON 1e-5
#define TOP_DB_RANGE 80.0f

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

/* Leaves out NaN and infinity, so that one bad frame spoils no other. */
static float
find_maximum (const float *values, gsize count)
{
  float maximum = -INFINITY;
  for (gsize i = 0; i < count; i++)
    if (values[i] > maximum && values[i] < INFINITY)
      maximum = values[i];
  return maximum;
}

/* x becomes (max (x, least) + shift) / divisor, and NaN stays NaN. */
static void
floor_and_scale (float *values, gsize count, float least, float shift, float divisor)
{
  for (gsize i = 0; i < count; i++)
    values[i] = ((values[i] < least ? least : values[i]) + shift) / divisor;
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

/* One frame alone has no deviation, and becomes 0. */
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
  const gdouble scale = 1 / (sqrt (squares / MAX (count - 1, 1)) + PER_BAND_EPSILON);

  for (gsize i = 0; i < count; i++)
    band[i * step] = (float) ((band[i * step] - mean) * scale);
}

static float
choose_padding (SpecNormalize normalize)
{
  if (normalize == SPEC_NORMALIZE_WHISPER)
    return WHISPER_PADDING;
  /* The floor will raise this to itself. */
  return normalize == SPEC_NORMALIZE_TOP_DB ? -INFINITY : 0;
}

void
spec_clip_fill_tensor (const SpecClipFormat *format, const GpuSpectrogramInfo *info,
    const float *frames, gsize real_frames, float *tensor)
{
  const gsize parts = info->output == GPU_SPECTROGRAM_OUTPUT_COMPLEX ? 2 : 1;
  const gsize row = info->bins * parts;
  const gboolean frames_first = format->layout == SPEC_LAYOUT_FRAMES_BINS;
  const Plane plane = {
      .frames = format->frames,
      .real_frames = real_frames,
      .bins = info->bins,
      .parts = parts,
      .frame_step = frames_first ? row : parts,
      .bin_step = frames_first ? parts : format->frames * parts,
  };

  for (gsize channel = 0; channel < info->channels; channel++) {
    float *to = tensor + channel * plane.frames * row;
    copy_channel (&plane, frames + channel * row, info->channels * row, to);
    pad_channel (&plane, choose_padding (format->normalize), to);
    if (format->normalize == SPEC_NORMALIZE_PER_BAND)
      for (gsize bin = 0; bin < plane.bins; bin++)
        standardize_band (to + bin * plane.bin_step, real_frames, plane.frame_step);
  }

  const gsize count = info->channels * plane.frames * row;
  if (format->normalize == SPEC_NORMALIZE_WHISPER)
    floor_and_scale (tensor, count, find_maximum (tensor, count) - WHISPER_RANGE, 4, 4);
  else if (format->normalize == SPEC_NORMALIZE_AST)
    floor_and_scale (tensor, count, -INFINITY, -AST_MEAN, 2 * AST_DEVIATION);
  else if (format->normalize == SPEC_NORMALIZE_TOP_DB)
    floor_and_scale (tensor, count, find_maximum (tensor, count) - TOP_DB_RANGE, 0, 1);
}
