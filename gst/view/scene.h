/* Decides how a picture looks: its colours, ticks, layout and range of levels. */
#pragma once

#include "engine/plan/settings.h"
#include "gst/view/levels.h"

#define SPEC_SHADES 256

/* The picture's colours, as 0xffRRGGBB. */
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

/* The list in the `percentiles` property. */
typedef struct {
  guint count;
  gdouble percents[SPEC_MAX_PERCENTILES]; /* rising, and all different */
} SpecPercentiles;

/* Round values along an axis, with their labels. */

#define SPEC_MAX_TICKS 96

typedef struct {
  gdouble position; /* 0 at the axis's low end, 1 at its high end */
  char label[32];   /* empty for a minor tick */
} SpecTick;

typedef struct {
  char name[32];    /* of what the axis measures */
  const char *unit; /* NULL if it has none */
  guint count;
  SpecTick ticks[SPEC_MAX_TICKS];
} SpecTicks;

/* In each, `length` is the axis's length in units of the text's height. Both are for
 * upright axes. */
void spec_ticks_for_frequency (SpecTicks *ticks, const SpecPlotAxis *axis, gdouble length);
void spec_ticks_for_levels (SpecTicks *ticks, gdouble low, gdouble high, gdouble length);

/* The characters in the longest label. */
gsize spec_ticks_measure_labels (const SpecTicks *ticks);

/* Round times along the time axis. `from` and `to` are in seconds, and `length` is the axis's
 * length in units of the text's height. */
void spec_ticks_for_time (SpecTicks *ticks, gdouble from, gdouble to, gdouble length);

/* Dates and times of day. `origin` is the UTC of time 0, in ns from 1970. */
void spec_ticks_for_dates (
    SpecTicks *ticks, gint64 origin, gdouble from, gdouble to, gdouble length);

/* A scene is what stays the same from one picture to the next: the style, axes and layout. */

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
  gint panel_height; /* one a channel, or a pair of them */
  gint panel_pitch;
  gint bar_x; /* the picture's right edge where there is no colour bar */
  gint bar_width;
} SpecSceneLayout;

typedef struct {
  SpecStyle style; /* with its unit and its pooling filled in */
  SpecPercentiles percentiles;
  gboolean is_spectrum; /* frequency runs along the bottom, and level up the side */
  gboolean still;
  gboolean is_full_scale; /* levels are in dBFS */
  SpecOutput output;
  gint reference_channel;
  guint channels; /* or pairs of them */
  SpecPlotAxis axis;

  /* spec_scene_arrange () fills in the rest. */
  SpecPalette palette;
  SpecSceneLayout layout;
  SpecTicks frequency_ticks; /* none where the panels are too low for them */
} SpecScene;

/* The levels in one unit of a SpecRange. */
static inline gdouble
spec_scene_get_levels_per_unit (const SpecScene *scene)
{
  return scene->output == SPEC_OUTPUT_COHERENCE ? SPEC_LEVELS_PER_COHERENCE : SPEC_LEVELS_PER_DB;
}

static inline gboolean
spec_scene_names_panels (const SpecScene *scene)
{
  return scene->channels > 1 || spec_output_has_pairs (scene->output);
}

/* How the panels are named, by the room that they have. */
typedef struct {
  const char *prefix; /* such as "Ch ", before a name that stands upright; empty for a level one */
  guint every;        /* only each such panel has room for a name */
} SpecPanelNaming;

SpecPanelNaming spec_scene_choose_naming (const SpecScene *scene);

/* Such as "2", or "1&2" for a pair: pictures count channels from 1. */
char *spec_scene_dup_panel_name (const SpecScene *scene, guint panel);

/* `height` is at least the number of channels. The axes and the title are left out if the picture
 * is too small for them. */
void spec_scene_arrange (SpecScene *scene, gint width, gint height);

/* The ticks beside each panel of a spectrum, from `low` to `high`. */
void spec_scene_choose_level_ticks (
    const SpecScene *scene, SpecTicks *ticks, gdouble low, gdouble high);

/* Chooses the ends of the colour bar, or of the level axis, that the user left open. */

/* In dB or in coherence, with `low` below `high`. */
typedef struct {
  gdouble low;
  gdouble high;
} SpecRange;

/* In both, `shown` is the range of the picture before, or NULL. To stay steady, a moving picture
 * keeps that for as long as it suits the data. */

/* From the noise floor to the peak of what `history` holds. */
SpecRange spec_range_for_history (
    const SpecHistory *history, const SpecScene *scene, const SpecRange *shown);
/* From the lowest to the highest of a spectrum's lines. */
SpecRange spec_range_for_traces (
    const SpecLevel *levels, gsize count, const SpecScene *scene, const SpecRange *shown);
