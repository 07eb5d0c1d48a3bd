/* mode=overview: one picture of the whole stream. The history has a fixed number of slots, and
 * merges them in pairs whenever the stream outgrows them. */
#include "gst/view/private.h"

/* After a merge, half of the slots are unused. With four slots for each column of pixels, a slot
 * is therefore never wider than half a pixel in the finished picture. */
#define SLOTS_PER_PIXEL 4
/* The first slots are much shorter than a frame, so that even a few frames are placed exactly. */
#define FIRST_SLOTS_PER_FRAME 128
/* In seconds. Timestamps are rounded, so frames that follow one another may be this far apart. */
#define MIN_TAIL 5e-9

/* Paints what `slot` shows over `span` too, which may include that slot. */
static void
repeat_slot (SpecHistory *history, gint64 slot, SpecSpan span)
{
  const SpecHistoryShape *shape = &history->shape;
  g_autofree SpecLevel *column = g_memdup2 (
      spec_history_get_column (history, slot), sizeof *column * shape->channels * shape->rows);
  spec_history_paint (history, span, column, shape->channels, span.to - span.from);
}

/* A recorder on a duty cycle, such as one minute in ten, leaves a pause after each recording. Where
 * the pauses are only a few pixels wide, they would cover the picture with a moiré of stripes. */

/* In columns. A wider gap has room for its hatching, and is not taken for a dark stripe. */
#define WIDEST_PAUSE 8
/* Fewer gaps than this are no pattern. */
#define FEWEST_PAUSES 30

typedef struct {
  guint first;
  guint width;
} Gap;

/* Lists the stretches of empty columns that have data on both sides. */
static GArray *
find_gaps (const SpecHistory *history)
{
  GArray *gaps = g_array_new (FALSE, FALSE, sizeof (Gap));
  guint data_end = 0;
  for (guint column = 0; column < history->shape.capacity; column++) {
    if (history->weights[column] == 0)
      continue;
    if (data_end > 0 && data_end < column)
      g_array_append_vals (gaps, &(Gap){data_end, column - data_end}, 1);
    data_end = column + 1;
  }
  return gaps;
}

static gint
compare_widths (gconstpointer a, gconstpointer b)
{
  return (gint) ((const Gap *) a)->width - (gint) ((const Gap *) b)->width;
}

/* If the history has such pauses, draws each recording on until the next. Longer gaps stay.
 * The history must have one slot for each column, and a `first` of 0. */
static void
fill_pauses (SpecHistory *history)
{
  g_autoptr (GArray) gaps = find_gaps (history);
  if (gaps->len < FEWEST_PAUSES)
    return;
  g_array_sort (gaps, compare_widths);
  const guint usual = g_array_index (gaps, Gap, gaps->len / 2).width;
  if (usual > WIDEST_PAUSE)
    return;
  /* Equal pauses differ by a column, as they fall on the pixels. */
  for (guint i = 0; i < gaps->len && g_array_index (gaps, Gap, i).width <= usual + 1; i++) {
    const Gap gap = g_array_index (gaps, Gap, i);
    repeat_slot (
        history, gap.first - 1, spec_history_get_span (&history->shape, gap.first, gap.width));
  }
}

static guint
count_slots (const GstSpectrogramView *self)
{
  return SLOTS_PER_PIXEL * self->scene.layout.plot_width;
}

/* `first` is the stream's first stretch. The slots' edges are put on those of its frames. A frame
 * that lay across an edge would be pooled into two slots while these are short, and into one later,
 * so steady noise would seem to drop in the middle of the picture. */
static void
start_at (GstSpectrogramView *self, SpecSpan first)
{
  const gdouble period = self->timing.period;
  const gdouble origin = first.to - period * ceil ((first.to - first.from) / period);
  spec_view_set_grid (self, origin, period / FIRST_SLOTS_PER_FRAME, 0, count_slots (self));
  self->overview.start = self->overview.end = first.from;
}

static void
rearrange (GstSpectrogramView *self)
{
  if (!self->history)
    return;
  const SpecHistoryShape old = self->history->shape;
  const guint capacity = count_slots (self);
  gdouble step = old.step;
  while (old.origin + step * capacity < self->overview.end)
    step *= 2;
  spec_view_set_grid (self, old.origin, step, 0, capacity);
}

static void
extend_axis (GstSpectrogramView *self, gdouble time)
{
  SpecHistory *history = self->history;
  while (spec_history_get_time (&history->shape, history->shape.capacity) < time) {
    spec_history_double_step (history);
    GST_DEBUG_OBJECT (
        self, "the stream outgrew the slots; each now holds %g s", history->shape.step);
  }
  self->overview.end = fmax (self->overview.end, time);
}

/* A run's audio goes on after its last frame's hop. The frame is drawn to the end of its window,
 * and the rest is a gap. `limit` is where the next run starts. */
static void
end_run (GstSpectrogramView *self, gdouble limit)
{
  SpecOverview *overview = &self->overview;
  const SpecSpan tail = {overview->tail.from, fmin (overview->tail.to, limit)};
  if (overview->audio_end > tail.from)
    extend_axis (self, fmin (overview->audio_end, limit));
  if (tail.to > tail.from + MIN_TAIL && overview->latest_middle >= self->history->shape.origin)
    repeat_slot (self->history,
        spec_history_find_slot (&self->history->shape, overview->latest_middle), tail);
  overview->tail.to = overview->audio_end = tail.from;
}

static void
add_frames (GstSpectrogramView *self, const SpecStretch *stretch)
{
  SpecOverview *overview = &self->overview;
  const SpecSpan span = spec_view_get_span (self, stretch->analysed_from, stretch->analysed_to);
  spec_view_paint (self, stretch, span);
  overview->has_frames = TRUE;

  /* The audio reaches as far after the last hop as it started before the first. */
  const gint64 audio_end = spec_view_clip_time (self, stretch->to + self->timing.lead);
  overview->latest_middle = (span.from + span.to) / 2;
  overview->tail =
      spec_view_get_span (self, stretch->to, MIN (stretch->to + self->timing.overhang, audio_end));
  overview->audio_end = spec_view_get_axis_time (self, audio_end);
}

static GstFlowReturn
add (GstSpectrogramView *self, const SpecStretch *stretch)
{
  const SpecSpan span = spec_view_get_span (self, stretch->from, stretch->to);
  if (!self->history)
    start_at (self, span);
  end_run (self, span.from);
  extend_axis (self, span.to);
  if (stretch->count > 0)
    add_frames (self, stretch);
  spec_video_preroll (&self->video, &self->segment, MAX (0, stretch->from));
  return GST_FLOW_OK;
}

static void
draw (gpointer data, SpecPen *pen)
{
  GstSpectrogramView *self = data;
  const SpecScene *scene = &self->scene;
  const SpecHistory *history = self->history;
  const SpecHistoryShape *shape = &history->shape;
  const SpecSpan span = spec_history_get_span (shape, 0, shape->capacity);
  const SpecRange range = spec_range_for_history (history, scene, NULL);
  spec_draw_backdrop (pen, scene, range);
  spec_draw_levels (pen, scene, range, history, 0, shape->capacity);
  spec_draw_time_axis (pen, scene, span, self->utc_origin);
  spec_view_publish_geometry (self, span, range);
}

static GstFlowReturn
drain (GstSpectrogramView *self, gboolean eos)
{
  end_run (self, INFINITY);
  if (!eos)
    return GST_FLOW_OK;
  if (!self->history)
    start_at (self, (SpecSpan){self->segment_time, self->segment_time});

  const gint width = self->scene.layout.plot_width;
  const gdouble start = self->overview.start;
  const gdouble length = self->overview.end > start ? self->overview.end - start : 1;
  spec_view_set_grid (self, start, length / width, 0, width);
  fill_pauses (self->history);
  GST_DEBUG_OBJECT (self, "drawing the overview of %g s from %g s", length, start);
  return spec_still_push (self, self->overview.has_frames, self->overview.end, draw);
}

/* A segment that follows another goes on where that one ended. */
static void
restart (GstSpectrogramView *self, gboolean flush)
{
  if (flush) {
    g_clear_pointer (&self->history, spec_history_free);
    self->overview = (SpecOverview){0};
  }
  if (self->history)
    self->segment_time = self->overview.end;
}

const SpecModeFuncs spec_overview_funcs = {SPEC_PACE_STILL, rearrange, add, drain, restart};
