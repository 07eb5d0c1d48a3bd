/* The picture's colours, as 0xffRRGGBB. */
#pragma once

#include "gst/view/style.h"

#define SPEC_SHADES 256

typedef struct {
  guint32 shades[SPEC_SHADES]; /* quiet to loud */
  guint32 no_data;
  guint32 background;
  guint32 lines;
  guint32 text;
} SpecPalette;

void spec_palette_init (SpecPalette *palette, SpecColormap colormap, SpecTheme theme);
