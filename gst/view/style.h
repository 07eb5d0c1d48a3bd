/* How the user wants the picture to look: one field a property. */
#pragma once

#include <glib.h>

typedef enum {
  SPEC_COLORMAP_MAGMA,
  SPEC_COLORMAP_INFERNO,
  SPEC_COLORMAP_VIRIDIS,
  SPEC_COLORMAP_PLASMA,
  SPEC_COLORMAP_GRAY,
  SPEC_COLORMAP_GRAY_INVERTED,
} SpecColormap;

typedef enum {
  SPEC_SCALE_AUTO,
  SPEC_SCALE_LINEAR,
  SPEC_SCALE_LOG,
  SPEC_SCALE_MEL,
} SpecScale;

typedef enum {
  SPEC_THEME_DARK,
  SPEC_THEME_LIGHT,
} SpecTheme;

/* What a pixel shows where several frames or bins share it. */
typedef enum {
  SPEC_POOLING_MAX,
  SPEC_POOLING_MEAN,
  SPEC_POOLING_MEAN_COHERENCE, /* that of every scene of coherence, whatever the property */
} SpecPooling;

/* Room for more than the widest picture can show. */
#define SPEC_TEXT_BYTES 1024

#define SPEC_MAX_PERCENTILES 9

typedef struct {
  SpecColormap colormap;
  SpecScale scale;
  SpecTheme theme;
  gdouble min_level; /* in dB or in coherence; infinite where the data decide */
  gdouble max_level;
  guint64 duration; /* in ns */
  gboolean axes;
  gboolean dates;
  SpecPooling pooling;
  guint font_size; /* in pixels; 0 follows the picture's size */

  /* Valid UTF-8 without control characters. */
  char title[SPEC_TEXT_BYTES];
  char unit[SPEC_TEXT_BYTES]; /* empty for the input's own */
  char percentiles[SPEC_TEXT_BYTES];
} SpecStyle;
