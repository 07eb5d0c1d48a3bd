/* A shape says what the values of one frame are, before or after a stage. */
#pragma once

#include <glib.h>

typedef enum {
  SPEC_TYPE_FLOAT32,
  SPEC_TYPE_COMPLEX64,
} SpecValueType;

typedef enum {
  SPEC_UNIT_AMPLITUDE, /* samples, complex bins and magnitudes */
  SPEC_UNIT_POWER,
  SPEC_UNIT_LOGARITHM,
} SpecUnit;

typedef enum {
  SPEC_AXIS_TIME, /* the values are samples */
  SPEC_AXIS_LINEAR,
  SPEC_AXIS_MEL,
  SPEC_AXIS_CEPSTRAL,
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
   * centred on (first_bin + i) * rate / fft_size. */
  gint first_bin;
  guint rate;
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

/* The axis must be one of frequencies. */
static inline SpecBand
spec_axis_get_band (const SpecAxis *axis, guint bin)
{
  if (axis->bands)
    return axis->bands[bin];
  const gdouble centre = (gdouble) (axis->first_bin + (gint) bin) * axis->rate / axis->fft_size;
  const gdouble half_width = 0.5 * axis->rate / axis->fft_size;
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
  return spec_shape_values (shape) * sizeof (float);
}

static inline gsize
spec_shape_frame_bytes (const SpecShape *shape)
{
  return shape->channels * spec_shape_channel_bytes (shape);
}
