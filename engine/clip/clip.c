#include "engine/clip/clip.h"

#include "engine/plan/half.h"
#include "engine/plan/stage.h"

/* AudioSet's, with which the Audio Spectrogram Transformer was trained. */
#define AST_MEAN (-4.2677393f)
#define AST_DEVIATION 4.5689974f

/* Frames moved at a time when transposing, so that their cache lines are used up. */
#define TILE_FRAMES 16

static const SpecNormalization normalizations[] = {
    [SPEC_NORMALIZE_NONE] = {0},
    [SPEC_NORMALIZE_WHISPER] =
        {.padding = -10, .scales = TRUE, .range = 8, .shift = 4, .divisor = 4},
    [SPEC_NORMALIZE_AST] = {.scales = TRUE, .shift = -AST_MEAN, .divisor = 2 * AST_DEVIATION},
    [SPEC_NORMALIZE_PER_BAND] = {.standardizes_bands = TRUE, .measures_bands = TRUE},
    /* The floor raises this padding to itself. */
    [SPEC_NORMALIZE_TOP_DB] = {.padding = -INFINITY, .scales = TRUE, .range = 80, .divisor = 1},
    [SPEC_NORMALIZE_MEAN_STD] = {.standardizes_bands = TRUE},
};

SpecNormalization
spec_clip_get_normalization (const SpecClipFormat *format)
{
  SpecNormalization how = normalizations[format->normalize];
  how.masks_padding = format->masks_padding;
  return how;
}

static gdouble
get_band_value (const SpecTable *table, guint band, gdouble otherwise)
{
  return table ? table->values[table->rows * table->columns > 1 ? band : 0] : otherwise;
}

SpecBandScale *
spec_clip_new_given_scales (const SpecClipFormat *format, guint bands)
{
  SpecBandScale *scales = g_new (SpecBandScale, bands);
  for (guint band = 0; band < bands; band++)
    scales[band] = (SpecBandScale){
        get_band_value (format->mean, band, 0), 1 / get_band_value (format->std, band, 1)};
  return scales;
}

float *
spec_clip_new_dct (const SpecClipFormat *format, guint bands)
{
  float *weights = g_new (float, (gsize) bands * format->mfcc);
  for (guint band = 0; band < bands; band++)
    for (guint k = 0; k < format->mfcc; k++)
      weights[band * format->mfcc + k] = spec_dct_weight (k, band, bands);
  return weights;
}

/* A row is one channel of one frame. */
typedef struct {
  const SpecClipFormat *format;
  const SpecShape *shape;
  const SpecClip *clip;
  SpecNormalization how;
  gsize values; /* in a row of the input */
  float *row;   /* room for one such row */
  float maximum;
  SpecBandScale *scales; /* of the channel at hand, if bands are standardised */
  float *dct;
} Filler;

/* The result may lie in `self->row`. */
static const float *
read_row (const Filler *self, gsize frame, gsize channel)
{
  const gsize first = (frame * self->shape->channels + channel) * self->values;
  if (self->shape->type != SPEC_TYPE_FLOAT16)
    return (const float *) self->clip->frames + first;
  spec_halves_to_floats ((const SpecHalf *) self->clip->frames + first, self->values, self->row);
  return self->row;
}

static float
find_maximum (const Filler *self)
{
  /* A maximum for each value of a row lets the loop vectorise. */
  g_autofree float *maxima = g_new (float, self->values);
  for (gsize i = 0; i < self->values; i++)
    maxima[i] = -INFINITY;
  for (gsize frame = 0; frame < self->clip->real_frames; frame++) {
    for (gsize channel = 0; channel < self->shape->channels; channel++) {
      const float *row = read_row (self, frame, channel);
      for (gsize i = 0; i < self->values; i++)
        maxima[i] = spec_clip_raise_maximum (maxima[i], row[i]);
    }
  }
  float maximum = -INFINITY;
  for (gsize i = 0; i < self->values; i++)
    maximum = spec_clip_raise_maximum (maximum, maxima[i]);
  return spec_clip_add_padding (self->how, maximum, self->clip->real_frames, self->format->frames);
}

static void
measure_bands (const Filler *self, gsize channel)
{
  const guint frames = self->clip->real_frames;
  SpecBandScale *bands = memset (self->scales, 0, self->values * sizeof *bands);
  for (gsize frame = 0; frame < frames; frame++) {
    const float *row = read_row (self, frame, channel);
    for (gsize i = 0; i < self->values; i++)
      bands[i].mean += row[i];
  }
  for (gsize i = 0; i < self->values; i++)
    bands[i].mean /= frames;

  for (gsize frame = 0; frame < frames; frame++) {
    const float *row = read_row (self, frame, channel);
    for (gsize i = 0; i < self->values; i++)
      bands[i].scale += (row[i] - bands[i].mean) * (row[i] - bands[i].mean);
  }
  for (gsize i = 0; i < self->values; i++)
    bands[i].scale = spec_clip_band_scale (bands[i].scale, frames);
}

static void
normalize_row (const Filler *self, gsize frame, gsize channel, float *to)
{
  const SpecNormalization how = self->how;
  const float maximum = self->maximum;
  if (frame >= self->clip->real_frames) {
    const float padding = spec_clip_scale_padding (how, maximum);
    for (gsize i = 0; i < self->values; i++)
      to[i] = padding;
    return;
  }

  const float *row = read_row (self, frame, channel);
  if (how.standardizes_bands) {
    for (gsize i = 0; i < self->values; i++)
      to[i] = spec_clip_standardize (self->scales[i], row[i]);
  } else if (how.scales) {
    for (gsize i = 0; i < self->values; i++)
      to[i] = spec_clip_scale (how, maximum, row[i]);
  } else {
    memmove (to, row, self->values * sizeof *to);
  }
}

static void
make_row (const Filler *self, gsize frame, gsize channel, float *restrict to)
{
  const gsize coefficients = self->format->mfcc;
  normalize_row (self, frame, channel, self->dct ? self->row : to);
  if (!self->dct)
    return;
  memset (to, 0, coefficients * sizeof *to);
  for (gsize band = 0; band < self->values; band++)
    for (gsize k = 0; k < coefficients; k++)
      to[k] += self->row[band] * self->dct[band * coefficients + k];
}

static void
store (const Filler *self, const float *values, gsize count, gsize place)
{
  if (self->shape->type == SPEC_TYPE_FLOAT16)
    spec_halves_from_floats (values, count, (SpecHalf *) self->clip->tensor + place);
  else
    memcpy ((float *) self->clip->tensor + place, values, count * sizeof *values);
}

/* `tile` has room for TILE_FRAMES rows of the output, or for all if there are fewer. */
static void
fill_channel (const Filler *self, gsize channel, const SpecShape *output, float *tile)
{
  const gsize frames = self->format->frames;
  const gsize values = spec_shape_values (output), parts = values / output->bins;
  const gsize plane = channel * frames * values;
  for (gsize first = 0; first < frames; first += TILE_FRAMES) {
    const gsize count = MIN (TILE_FRAMES, frames - first);
    for (gsize i = 0; i < count; i++)
      make_row (self, first + i, channel, tile + i * values);
    if (self->format->layout == SPEC_LAYOUT_FRAMES_BINS) {
      store (self, tile, count * values, plane + first * values);
      continue;
    }
    for (gsize bin = 0; bin < output->bins; bin++) {
      float line[2 * TILE_FRAMES];
      for (gsize part = 0; part < parts; part++)
        for (gsize i = 0; i < count; i++)
          line[i * parts + part] = tile[i * values + bin * parts + part];
      store (self, line, count * parts, plane + (bin * frames + first) * parts);
    }
  }
}

void
spec_clip_fill (const SpecClipFormat *format, const SpecShape *shape, const SpecClip *clip)
{
  const SpecNormalization how = spec_clip_get_normalization (format);
  const SpecShape output = spec_clip_output_shape (format, shape);
  const gsize values = spec_shape_values (shape);
  g_autofree float *rows = g_new (float, (1 + MIN (TILE_FRAMES, format->frames)) * values);
  g_autofree float *dct = format->mfcc ? spec_clip_new_dct (format, shape->bins) : NULL;
  g_autofree SpecBandScale *scales =
      how.standardizes_bands ? spec_clip_new_given_scales (format, shape->bins) : NULL;

  Filler self = {format, shape, clip, how, values, rows, .scales = scales, .dct = dct};
  if (how.range > 0)
    self.maximum = find_maximum (&self);
  for (gsize channel = 0; channel < shape->channels; channel++) {
    if (scales && how.measures_bands)
      measure_bands (&self, channel);
    fill_channel (&self, channel, &output, rows + values);
  }
}
