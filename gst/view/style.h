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

/* Room for more than the widest picture can show. */
#define SPEC_TITLE_BYTES 1024

typedef struct {
  SpecColormap colormap;
  SpecScale scale;
  SpecTheme theme;
  gdouble min_level; /* in dB; infinite where the data decide */
  gdouble max_level;
  guint64 duration; /* in ns */
  gboolean axes;
  char title[SPEC_TITLE_BYTES]; /* valid UTF-8 */
} SpecStyle;
