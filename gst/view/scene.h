/* A scene is what stays the same from one picture to the next: the style, axes and layout. */
#pragma once

#include "gst/view/colormap.h"
#include "gst/view/ticks.h"

/* In pixels from the top left. */
typedef struct {
  gint width;
  gint height;
  gint em; /* the text's height */
  gboolean has_title;
  gboolean has_axes;
  gint plot_x;
  gint plot_y;
  gint plot_width;
  gint plot_height;  /* of all panels */
  gint panel_height; /* one a channel */
  gint panel_pitch;
  gint bar_x;
  gint bar_width;
} SpecLayout;

typedef struct {
  SpecStyle style;
  guint channels;
  const char *unit;
  SpecAxis axis;

  /* spec_scene_arrange () fills in the rest. */
  SpecPalette palette;
  SpecLayout layout;
  SpecTicks frequency_ticks; /* none where the panels are too low for them */
} SpecScene;

/* `height` is at least the number of channels. The axes and the title are left out if the picture
 * is too small for them. */
void spec_scene_arrange (SpecScene *scene, gint width, gint height);
