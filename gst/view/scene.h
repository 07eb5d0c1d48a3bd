/* A scene is what stays the same from one picture to the next: the style, axes and layout. */
#pragma once

#include "gst/view/colormap.h"
#include "gst/view/percentiles.h"
#include "gst/view/ticks.h"

/* In pixels from the top left. */
typedef struct {
  gint width;
  gint height;
  gint em; /* the text's height */
  gint line_width;
  gboolean has_title;
  gboolean has_axes;
  gint plot_x;
  gint plot_y;
  gint plot_width;
  gint plot_height;  /* of all panels */
  gint panel_height; /* one a channel */
  gint panel_pitch;
  gint bar_x; /* the picture's right edge where there is no colour bar */
  gint bar_width;
} SpecSceneLayout;

typedef struct {
  SpecStyle style; /* with its unit filled in */
  SpecPercentiles percentiles;
  gboolean is_spectrum; /* frequency runs along the bottom, and level up the side */
  gboolean still;
  gboolean is_full_scale; /* levels are in dBFS */
  guint channels;
  SpecPlotAxis axis;

  /* spec_scene_arrange () fills in the rest. */
  SpecPalette palette;
  SpecSceneLayout layout;
  SpecTicks frequency_ticks; /* none where the panels are too low for them */
} SpecScene;

/* `height` is at least the number of channels. The axes and the title are left out if the picture
 * is too small for them. */
void spec_scene_arrange (SpecScene *scene, gint width, gint height);

/* The ticks beside each panel of a spectrum, from `low` to `high` dB. */
void spec_scene_choose_level_ticks (
    const SpecScene *scene, SpecTicks *ticks, gdouble low, gdouble high);
