/* mode=spectrum: level against frequency. The statistics are kept for each bin, so they do not
 * depend on the picture's size or scale. */
#include "gst/view/private.h"

/* The latest frames, the mean and the maximum come before the percentiles. */
#define MAX_TRACES (3 + SPEC_MAX_PERCENTILES)

/* In units of a frame's line. */
#define THIN_LINE 1.0
#define THICK_LINE 1.5

static void
forget (SpecSpectrum *spectrum)
{
  g_clear_pointer (&spectrum->whole, spec_statistics_free);
  g_clear_pointer (&spectrum->latest, spec_statistics_free);
  *spectrum = (SpecSpectrum){0};
}

static void
rearrange (GstSpectrogramView *self)
{
  SpecSpectrum *spectrum = &self->spectrum;
  if (spectrum->whole && !spec_statistics_fit (spectrum->whole, self->info)) {
    GST_DEBUG_OBJECT (self, "the bins changed, so the statistics start again");
    forget (spectrum);
  }
  spectrum->has_range = FALSE;
}

typedef struct {
  const SpecScene *scene;
  guint bins;
  SpecRowMap *map;
  SpecLevel *cells;   /* [channels][bins] of the next trace */
  SpecLevel *columns; /* [traces][channels][the plot's width] */
  SpecTrace traces[MAX_TRACES];
  guint count;
} Traces;

static gsize
count_points (const SpecScene *scene)
{
  return (gsize) scene->channels * scene->layout.plot_width;
}

/* Makes a trace of `all->cells`. */
static void
add_trace (Traces *all, const char *name, const char *short_name, guint32 color, gdouble width)
{
  SpecLevel *columns = all->columns + all->count * count_points (all->scene);
  for (gsize c = 0; c < all->scene->channels; c++)
    spec_row_map_apply (
        all->map, all->cells + c * all->bins, columns + c * all->scene->layout.plot_width);
  SpecTrace *trace = &all->traces[all->count++];
  *trace = (SpecTrace){.color = color, .width = width, .levels = columns};
  g_strlcpy (trace->name, name, sizeof trace->name);
  g_strlcpy (trace->short_name, short_name, sizeof trace->short_name);
}

static const char *
get_ordinal_ending (gdouble number)
{
  static const char *const endings[] = {"th", "st", "nd", "rd"};
  const guint whole = number;
  return whole != number || whole / 10 == 1 || whole % 10 > 3 ? "th" : endings[whole % 10];
}

static void
add_percentiles (Traces *all, const SpecStatistics *statistics)
{
  const SpecPercentiles *percentiles = &all->scene->percentiles;
  for (guint i = percentiles->count; i-- > 0;) {
    const gdouble percent = percentiles->percents[i];
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd (digits, sizeof digits, "%g", percent);
    g_autofree char *name = g_strconcat (digits, get_ordinal_ending (percent), " percentile", NULL);
    g_autofree char *short_name = g_strconcat ("P", digits, NULL);
    const gdouble share = percentiles->count > 1 ? i / (percentiles->count - 1.0) : 0.5;
    spec_statistics_get_percentile (statistics, percent, all->cells);
    add_trace (all, name, short_name,
        spec_palette_get_percentile_color (all->scene->style.theme, share), THIN_LINE);
  }
}

static void
add_traces (Traces *all, const SpecSpectrum *spectrum)
{
  const SpecPalette *palette = &all->scene->palette;
  if (spectrum->latest && !all->scene->still) {
    if (all->scene->style.pooling != SPEC_POOLING_MAX)
      spec_statistics_get_mean (spectrum->latest, all->cells);
    else
      spec_statistics_get_maximum (spectrum->latest, all->cells);
    add_trace (all, "Now", "Now", palette->latest, THIN_LINE);
  }
  spec_statistics_get_mean (spectrum->whole, all->cells);
  add_trace (all, "Mean", "Mean", palette->mean, THICK_LINE);

  /* The statistics of one frame, such as that of average=0, would all be the same line. */
  if (all->scene->still && spec_statistics_count_frames (spectrum->whole) == 1)
    return;
  spec_statistics_get_maximum (spectrum->whole, all->cells);
  add_trace (all, "Maximum", "Max", palette->maximum, THIN_LINE);
  add_percentiles (all, spectrum->whole);
}

static void
draw (gpointer data, SpecPen *pen)
{
  GstSpectrogramView *self = data;
  SpecSpectrum *spectrum = &self->spectrum;
  const SpecScene *scene = &self->scene;
  g_autofree SpecLevel *cells = g_new (SpecLevel, spec_values_count_cells (self->info));
  g_autofree SpecLevel *columns = g_new (SpecLevel, MAX_TRACES * count_points (scene));
  Traces all = {.scene = scene, .bins = self->info->bins, .cells = cells, .columns = columns};
  all.map = spec_row_map_new_for_bins (
      &scene->axis, scene->layout.plot_width, scene->style.pooling, self->info);
  if (spectrum->whole)
    add_traces (&all, spectrum);
  g_free (all.map);

  spectrum->range = spec_range_for_traces (columns, all.count * count_points (scene), scene,
      spectrum->has_range ? &spectrum->range : NULL);
  spectrum->has_range = TRUE;
  spectrum->latest_is_shown = TRUE;
  spec_draw_spectrum (pen, scene, spectrum->range, all.traces, all.count);
  spec_view_publish_geometry (self, spectrum->span, spectrum->range);
}

static void
count_frames (GstSpectrogramView *self, const SpecStretch *stretch)
{
  SpecSpectrum *spectrum = &self->spectrum;
  const GpuSpectrogramInfo *info = self->info;
  const SpecSpan span = spec_view_get_span (self, stretch->from, stretch->to);
  if (!spectrum->whole) {
    spectrum->whole = spec_statistics_new (info);
    spectrum->span = span;
  }
  spectrum->span.to = fmax (spectrum->span.to, span.to);
  if (spectrum->latest_is_shown)
    g_clear_pointer (&spectrum->latest, spec_statistics_free);
  spectrum->latest_is_shown = FALSE;
  if (!spectrum->latest && !self->video.still)
    spectrum->latest = spec_statistics_new (info);

  for (gsize i = 0; i < stretch->count; i++) {
    const guint8 *frame = stretch->frames + i * info->frame_bytes;
    spec_statistics_add (spectrum->whole, info, frame, self->scene.percentiles.count > 0);
    if (spectrum->latest)
      spec_statistics_add (spectrum->latest, info, frame, FALSE);
  }
}

static GstFlowReturn
push_pictures_until (GstSpectrogramView *self, gint64 time)
{
  GstFlowReturn flow = GST_FLOW_OK;
  while (flow == GST_FLOW_OK && spec_motion_is_due (&self->motion, time))
    if ((flow = spec_motion_push (self, draw)) == GST_FLOW_OK)
      flow = spec_view_refresh (self);
  return flow;
}

static GstFlowReturn
add (GstSpectrogramView *self, const SpecStretch *stretch)
{
  if (self->video.still)
    spec_video_preroll (&self->video, &self->segment, MAX (0, stretch->from));
  else
    spec_motion_reach (self, stretch);

  /* The pictures of a hole before these frames must not show them yet. */
  const GstFlowReturn flow = push_pictures_until (self, stretch->from);
  if (flow != GST_FLOW_OK)
    return flow;
  if (stretch->count > 0)
    count_frames (self, stretch);
  return push_pictures_until (self, stretch->to);
}

static GstFlowReturn
drain (GstSpectrogramView *self, gboolean eos)
{
  const SpecSpectrum *spectrum = &self->spectrum;
  if (self->video.still)
    return eos ? spec_still_push (self, spectrum->whole != NULL, spectrum->span.to, draw)
               : GST_FLOW_OK;
  return spec_motion_has_begun_picture (&self->motion) ? spec_motion_push (self, draw)
                                                       : GST_FLOW_OK;
}

/* A segment that follows another adds to its statistics. */
static void
restart (GstSpectrogramView *self, gboolean flush)
{
  if (flush)
    forget (&self->spectrum);
  if (self->spectrum.whole)
    self->segment_time = self->spectrum.span.to;
}

const SpecModeFuncs spec_spectrum_funcs = {SPEC_PACE_EITHER, rearrange, add, drain, restart};
