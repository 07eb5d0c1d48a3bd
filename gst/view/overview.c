/* mode=overview: one picture of the whole stream. The history has a fixed number of slots, and
 * merges them in pairs whenever the stream outgrows them. */
#include <math.h>

#include "gst/view/private.h"

/* After a merge, half of the slots are unused. With four slots for each column of pixels, a slot
 * is therefore never wider than half a pixel in the finished picture. */
#define SLOTS_PER_PIXEL 4
/* The first slots are shorter than a frame, so that even a few frames are placed exactly. */
#define FIRST_SLOTS_PER_FRAME 8

static guint
count_slots (const GstSpectrogramView *self)
{
  return SLOTS_PER_PIXEL * self->picture.scene.layout.plot_width;
}

static void
start_at (GstSpectrogramView *self, gdouble time)
{
  const gdouble period = self->timing.period;
  spec_picture_set_grid (
      &self->picture, time, period / FIRST_SLOTS_PER_FRAME, 0, count_slots (self));
  self->overview.end = time;
}

static void
rearrange (GstSpectrogramView *self)
{
  if (!self->picture.history)
    return;
  const SpecHistoryShape old = self->picture.history->shape;
  const guint capacity = count_slots (self);
  gdouble step = old.step;
  while (old.origin + step * capacity < self->overview.end)
    step *= 2;
  spec_picture_set_grid (&self->picture, old.origin, step, 0, capacity);
}

static GstFlowReturn
add (GstSpectrogramView *self, const SpecStretch *stretch)
{
  const SpecSpan span = spec_view_get_span (self, stretch);
  if (!self->picture.history)
    start_at (self, span.from);
  SpecHistory *history = self->picture.history;
  while (spec_history_get_time (&history->shape, history->shape.capacity) < span.to) {
    spec_history_double_step (history);
    GST_DEBUG_OBJECT (
        self, "the stream outgrew the slots; each now holds %g s", history->shape.step);
  }
  self->overview.end = fmax (self->overview.end, span.to);

  if (stretch->count > 0) {
    spec_picture_add (&self->picture, span, stretch->frames, stretch->count);
    self->overview.has_frames = TRUE;
  }
  spec_video_preroll (&self->video, &self->segment, MAX (0, stretch->from));
  return GST_FLOW_OK;
}

static void
draw (gpointer data, SpecPixels pixels)
{
  GstSpectrogramView *self = data;
  const SpecPicture *picture = &self->picture;
  const SpecHistoryShape *shape = &picture->history->shape;
  const SpecSpan span = {shape->origin, spec_history_get_time (shape, shape->capacity)};
  const SpecRange range = spec_levels_choose (picture->history, &picture->scene.style);
  spec_draw_backdrop (pixels, picture->fonts, &picture->scene, range);
  spec_draw_levels (pixels, &picture->scene, range, picture->history, 0, shape->capacity);
  spec_draw_time_axis (pixels, picture->fonts, &picture->scene, span);
  spec_view_publish_geometry (self, span, range);
}

static GstFlowReturn
drain (GstSpectrogramView *self, gboolean eos)
{
  if (!eos)
    return GST_FLOW_OK;
  if (!self->overview.has_frames)
    GST_ELEMENT_WARNING (self, STREAM, FAILED,
        ("The picture is empty: the stream ended before its first spectrum. For audio shorter "
         "than one window, lower fft-size or set padding=zero on gpuspectrogram."),
        (NULL));
  if (!self->picture.history)
    start_at (self, self->segment_time);

  const gint width = self->picture.scene.layout.plot_width;
  const gdouble start = self->picture.history->shape.origin;
  const gdouble length = self->overview.end > start ? self->overview.end - start : 1;
  spec_picture_set_grid (&self->picture, start, length / width, 0, width);

  GST_DEBUG_OBJECT (self, "drawing the overview of %g s from %g s", length, start);

  /* The buffer lasts as long as the segment's audio, so that a clocked sink does not drop it. */
  const gdouble played = fmax (self->overview.end - self->segment_time, 0);
  const GstClockTime duration = fmin (played * GST_SECOND, (gdouble) SPEC_VIEW_MAX_TIME);
  return spec_video_push (&self->video, &self->segment, self->segment.start,
      duration ? duration : GST_CLOCK_TIME_NONE, draw, self);
}

/* A segment that follows another goes on where that one ended. */
static void
restart (GstSpectrogramView *self, gboolean flush)
{
  if (flush) {
    spec_picture_forget (&self->picture);
    self->overview = (SpecOverview){0};
  }
  if (self->picture.history)
    self->segment_time = self->overview.end;
}

const SpecModeFuncs spec_overview_funcs = {rearrange, add, drain, restart};
