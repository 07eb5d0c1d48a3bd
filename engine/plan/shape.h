/* A shape says what the values of one frame are, before or after a stage. */
#pragma once

#include <glib.h>

typedef enum {
  SPEC_TYPE_FLOAT32,
  SPEC_TYPE_COMPLEX64,
  SPEC_TYPE_FLOAT16,
} SpecValueType;

typedef enum {
  SPEC_UNIT_AMPLITUDE, /* samples, complex bins and magnitudes */
  SPEC_UNIT_POWER,
  SPEC_UNIT_LOGARITHM,
} SpecUnit;

typedef enum {
  SPEC_AXIS_TIME, /* the values are samples, which are complex in a frame of I/Q */
  SPEC_AXIS_LINEAR,
  SPEC_AXIS_MEL,
  SPEC_AXIS_CEPSTRAL,   /* has no frequencies */
  SPEC_AXIS_BANDS,      /* octaves, third-octaves or millidecades */
  SPEC_AXIS_FILTERBANK, /* the rows of a user's matrix, which have no frequencies */
} SpecAxisKind;

/* The frequencies that one bin or band covers, in Hz. Neighbours may overlap. */
typedef struct {
  gdouble lower_edge;
  gdouble centre;
  gdouble upper_edge;
} SpecBand;

typedef struct {
  SpecAxisKind kind;

  /* A linear axis may have half a million bins, so it is a formula and not a list: bin i is
   * centred on center_frequency + (first_bin + i) * rate / fft_size. Only I/Q input has a centre
   * frequency and negative bins. */
  gdouble center_frequency;
  gint first_bin;
  gdouble rate;
  guint fft_size;

  /* Any other axis of frequencies lists its bands. The plan owns the list. */
  const SpecBand *bands;
} SpecAxis;

typedef struct {
  SpecValueType type;
  SpecUnit unit;
  guint channels;
  guint bins;
  SpecAxis axis;
} SpecShape;

/* In Hz. The axis must be linear. */
static inline gdouble
spec_axis_bin_width (const SpecAxis *axis)
{
  return axis->rate / axis->fft_size;
}

/* The axis must be one of frequencies. */
static inline SpecBand
spec_axis_get_band (const SpecAxis *axis, guint bin)
{
  if (axis->bands)
    return axis->bands[bin];
  const gdouble centre = axis->center_frequency +
      (gdouble) (axis->first_bin + (gint) bin) * axis->rate / axis->fft_size;
  const gdouble half_width = spec_axis_bin_width (axis) / 2;
  return (SpecBand){centre - half_width, centre, centre + half_width};
}

/* The numbers in one channel of a frame. A complex bin counts as two. */
static inline guint
spec_shape_values (const SpecShape *shape)
{
  return shape->bins * (shape->type == SPEC_TYPE_COMPLEX64 ? 2 : 1);
}

static inline gsize
spec_shape_channel_bytes (const SpecShape *shape)
{
  return spec_shape_values (shape) *
      (shape->type == SPEC_TYPE_FLOAT16 ? sizeof (guint16) : sizeof (float));
}

static inline gsize
spec_shape_frame_bytes (const SpecShape *shape)
{
  return shape->channels * spec_shape_channel_bytes (shape);
}
