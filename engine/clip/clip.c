#include "engine/clip/clip.h"

#include "engine/plan/half.h"
#include "engine/plan/stage.h"

/* AudioSet's, with which the Audio Spectrogram Transformer was trained. */
#define AST_MEAN (-4.2677393f)
#define AST_DEVIATION 4.5689974f

/* Frames moved at a time when transposing, so that their cache lines are used up. */
#define TILE_FRAMES 16

static const SpecNormalization normalizations[] = {
    [SPEC_NORMALIZE_NONE] = {.common.scale = 1},
    [SPEC_NORMALIZE_WHISPER] = {.padding = -10, .range = 8, .common = {-4, .scale = 0.25F}},
    [SPEC_NORMALIZE_AST] = {.common = {AST_MEAN, .scale = 1 / (2 * AST_DEVIATION)}},
    [SPEC_NORMALIZE_PER_BAND] = {.standardizes_bands = TRUE, .measures_bands = TRUE},
    /* The floor raises this padding to itself. */
    [SPEC_NORMALIZE_TOP_DB] = {.padding = -INFINITY, .range = 80, .common.scale = 1},
    [SPEC_NORMALIZE_MEAN_STD] = {.standardizes_bands = TRUE},
};

SpecNormalization
spec_clip_get_normalization (const SpecClipFormat *format)
{
  SpecNormalization how = normalizations[format->normalize];
  how.masks_padding = format->frames == 0;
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
    scales[band] = spec_band_scale (
        get_band_value (format->mean, band, 0), get_band_value (format->std, band, 1));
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
struct SpecClipper {
  SpecNormalization how;
  SpecClipLayout layout;
  SpecShape shape;
  SpecShape output;
  gsize values;          /* in a row of the input */
  float *row;            /* room for one such row */
  float *tile;           /* room for TILE_FRAMES such rows, or for a clip's if it has fewer */
  SpecBandScale *scales; /* of the channel at hand, if bands are standardised */
  gdouble *sums;         /* two for each band, if they are measured */
  float *dct;

  /* The clip at hand. */
  const void *frames;
  guint real_frames;
  guint length;
  float least;
  void *tensor;
};

SpecClipper *
spec_clipper_new (const SpecClipFormat *format, const SpecShape *shape)
{
  const SpecNormalization how = spec_clip_get_normalization (format);
  const gsize values = spec_shape_values (shape);
  const gsize tile_frames = format->frames ? MIN (TILE_FRAMES, format->frames) : TILE_FRAMES;
  SpecClipper *self = g_new (SpecClipper, 1);
  *self = (SpecClipper){how, format->layout, *shape, spec_clip_output_shape (format, shape), values,
      .row = g_new (float, values), .tile = g_new (float, tile_frames *values),
      .scales = how.standardizes_bands ? spec_clip_new_given_scales (format, shape->bins) : NULL,
      .sums = how.measures_bands ? g_new (gdouble, 2 * values) : NULL,
      .dct = format->mfcc ? spec_clip_new_dct (format, shape->bins) : NULL};
  return self;
}

void
spec_clipper_free (SpecClipper *self)
{
  g_free (self->row);
  g_free (self->tile);
  g_free (self->scales);
  g_free (self->sums);
  g_free (self->dct);
  g_free (self);
}

/* The result may lie in `self->row`. */
static const float *
read_row (const SpecClipper *self, gsize frame, gsize channel)
{
  const gsize first = (frame * self->shape.channels + channel) * self->values;
  if (self->shape.type != SPEC_TYPE_FLOAT16)
    return (const float *) self->frames + first;
  spec_halves_to_floats ((const SpecHalf *) self->frames + first, self->values, self->row);
  return self->row;
}

static float
find_floor (const SpecClipper *self)
{
  /* A maximum for each value of a row lets the loop vectorise. */
  float *maxima = self->tile;
  for (gsize i = 0; i < self->values; i++)
    maxima[i] = -INFINITY;
  for (gsize frame = 0; frame < self->real_frames; frame++) {
    for (gsize channel = 0; channel < self->shape.channels; channel++) {
      const float *row = read_row (self, frame, channel);
      for (gsize i = 0; i < self->values; i++)
        maxima[i] = spec_clip_raise_maximum (maxima[i], row[i]);
    }
  }
  float maximum = -INFINITY;
  for (gsize i = 0; i < self->values; i++)
    maximum = spec_clip_raise_maximum (maximum, maxima[i]);
  return spec_clip_floor (self->how, maximum, self->real_frames < self->length);
}

static void
measure_bands (const SpecClipper *self, gsize channel)
{
  const guint frames = self->real_frames;
  gdouble *means = memset (self->sums, 0, 2 * self->values * sizeof *means);
  gdouble *squares = means + self->values;
  for (gsize frame = 0; frame < frames; frame++) {
    const float *row = read_row (self, frame, channel);
    for (gsize i = 0; i < self->values; i++)
      means[i] += row[i];
  }
  for (gsize i = 0; i < self->values; i++)
    means[i] /= frames;

  for (gsize frame = 0; frame < frames; frame++) {
    const float *row = read_row (self, frame, channel);
    for (gsize i = 0; i < self->values; i++)
      squares[i] += (row[i] - means[i]) * (row[i] - means[i]);
  }
  for (gsize i = 0; i < self->values; i++)
    self->scales[i] = spec_measured_band_scale (means[i], squares[i], frames);
}

static void
normalize_row (const SpecClipper *self, gsize frame, gsize channel, float *to)
{
  const SpecNormalization how = self->how;
  const float least = self->least;
  if (frame >= self->real_frames) {
    const float padding = spec_clip_normalize_padding (how, least);
    for (gsize i = 0; i < self->values; i++)
      to[i] = padding;
    return;
  }

  const float *row = read_row (self, frame, channel);
  if (how.standardizes_bands) {
    for (gsize i = 0; i < self->values; i++)
      to[i] = spec_clip_normalize (self->scales[i], -INFINITY, row[i]);
  } else {
    for (gsize i = 0; i < self->values; i++)
      to[i] = spec_clip_normalize (how.common, least, row[i]);
  }
}

static void
make_row (const SpecClipper *self, gsize frame, gsize channel, float *restrict to)
{
  const gsize coefficients = self->output.bins;
  normalize_row (self, frame, channel, self->dct ? self->row : to);
  if (!self->dct)
    return;
  memset (to, 0, coefficients * sizeof *to);
  for (gsize band = 0; band < self->values; band++)
    for (gsize k = 0; k < coefficients; k++)
      to[k] += self->row[band] * self->dct[band * coefficients + k];
}

static void
store (const SpecClipper *self, const float *values, gsize count, gsize place)
{
  if (self->shape.type == SPEC_TYPE_FLOAT16)
    spec_halves_from_floats (values, count, (SpecHalf *) self->tensor + place);
  else
    memcpy ((float *) self->tensor + place, values, count * sizeof *values);
}

static void
fill_channel (const SpecClipper *self, gsize channel)
{
  const gsize frames = self->length;
  const gsize values = spec_shape_values (&self->output), parts = values / self->output.bins;
  const gsize plane = channel * frames * values;
  for (gsize first = 0; first < frames; first += TILE_FRAMES) {
    const gsize count = MIN (TILE_FRAMES, frames - first);
    for (gsize i = 0; i < count; i++)
      make_row (self, first + i, channel, self->tile + i * values);
    if (self->layout == SPEC_LAYOUT_FRAMES_BINS) {
      store (self, self->tile, count * values, plane + first * values);
      continue;
    }
    for (gsize bin = 0; bin < self->output.bins; bin++) {
      float line[2 * TILE_FRAMES];
      for (gsize part = 0; part < parts; part++)
        for (gsize i = 0; i < count; i++)
          line[i * parts + part] = self->tile[i * values + bin * parts + part];
      store (self, line, count * parts, plane + (bin * frames + first) * parts);
    }
  }
}

void
spec_clipper_fill_one (SpecClipper *self, const SpecClipSet *set, guint signal, guint clip)
{
  const gsize bytes = set->length * spec_shape_frame_bytes (&self->output);
  self->tensor = (guint8 *) set->tensors + (signal * set->signal_clips + clip) * bytes;
  self->real_frames =
      spec_clip_set_count_real_frames (set, spec_clip_set_get_signal_frames (set, signal), clip);
  if (self->real_frames == 0) {
    memset (self->tensor, 0, bytes);
    return;
  }

  self->frames = (const guint8 *) set->frames +
      spec_clip_set_find_frame (set, signal, clip) * spec_shape_frame_bytes (&self->shape);
  self->length = set->length;
  self->least = self->how.range > 0 ? find_floor (self) : -INFINITY;
  for (gsize channel = 0; channel < self->shape.channels; channel++) {
    if (self->how.measures_bands)
      measure_bands (self, channel);
    fill_channel (self, channel);
  }
}

void
spec_clipper_fill (SpecClipper *self, const SpecClipSet *set)
{
  for (guint signal = 0; signal < set->signals; signal++)
    for (guint clip = 0; clip < set->clips; clip++)
      spec_clipper_fill_one (self, set, signal, clip);
}
