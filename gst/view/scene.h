/* What a picture shows and where, apart from the data: all that holds from one frame to the next.
 */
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

/* `height` is at least the number of channels. Axes and title go where they leave no room. */
void spec_scene_arrange (SpecScene *scene, gint width, gint height);
