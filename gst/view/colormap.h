/* The picture's colours, as 0xffRRGGBB. */
#pragma once

#include "gst/view/style.h"

#define SPEC_SHADES 256

typedef struct {
  guint32 shades[SPEC_SHADES]; /* quiet to loud */
  guint32 no_data;
  guint32 no_data_hatch;
  guint32 background;
  guint32 lines;
  guint32 text;
  guint32 grid;

  /* The lines of a spectrum. */
  guint32 mean;
  guint32 maximum;
  guint32 latest;
} SpecPalette;

/* `share` runs from 0 for the lowest of a spectrum's percentiles to 1 for the highest. */
guint32 spec_palette_get_percentile_color (SpecTheme theme, gdouble share);

void spec_palette_init (SpecPalette *palette, SpecColormap colormap, SpecTheme theme);
