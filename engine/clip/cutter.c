#include "engine/clip/cutter.h"

#include "engine/base/error.h"
#include "engine/clip/clip.h"

/* More than this is not kept for the next run. */
#define IDLE_BYTES ((gsize) 4 << 20)

struct SpecCutter {
  SpecClipFormat format;
  SpecShape frame;
  SpecFramePeriod period;
  SpecClipper *clipper;
  SpecClipFunc func;
  gpointer data;
  gsize frame_bytes;
  guint64 memory_limit;

  /* A whole run is cut as a clip that is one frame longer than the limit, and must never fill. */
  gint64 length;
  gint64 step;

  /* These count from the run's start. The frames from clip number `sent` on are held. */
  gint64 frames;
  gint64 audio_frames;
  gint64 sent;
  guint8 *held;
  gint64 capacity; /* in frames */
  GArray *starts;  /* the SpecRowTimes of each clip that has begun and is not sent */
};

/* One padded clip follows the full ones if it holds a frame that none of them has. */
gint64
spec_count_clips (const SpecClipFormat *format, gint64 frames)
{
  if (format->frames == 0 || frames < format->frames)
    return frames > 0;
  const gint64 step = spec_clip_step (format), full = 1 + (frames - format->frames) / step;
  return full + (frames > (full - 1) * step + MAX (format->frames, step));
}

SpecCutter *
spec_cutter_new (const SpecClipFormat *format, guint64 memory_limit, const SpecShape *frame,
    SpecFramePeriod period, SpecClipFunc func, gpointer data, GError **error)
{
  const gsize frame_bytes = spec_shape_frame_bytes (frame);
  const guint64 needed = (guint64) MAX (format->frames, 1) * frame_bytes;
  if (!spec_clip_format_check (format, frame, error))
    return NULL;
  if (needed > memory_limit) {
    spec_refuse_settings (error,
        "{clip.frames}=%u makes a clip larger than {clip.memory-limit}=%" G_GUINT64_FORMAT
        ": use fewer frames, or {clip.memory-limit}=%" G_GUINT64_FORMAT ".",
        format->frames, memory_limit, needed);
    return NULL;
  }

  SpecCutter *self = g_new0 (SpecCutter, 1);
  *self = (SpecCutter){.frame = *frame, .period = period, .func = func, .data = data};
  spec_clip_format_copy (&self->format, format);
  self->clipper = spec_clipper_new (format, frame);
  self->frame_bytes = frame_bytes;
  self->memory_limit = memory_limit;
  self->length = format->frames ? format->frames : 1 + MIN (memory_limit / frame_bytes, G_MAXINT);
  self->step = format->step ? format->step : self->length;
  self->starts = g_array_new (FALSE, FALSE, sizeof (SpecRowTimes));
  return self;
}

void
spec_cutter_free (SpecCutter *self)
{
  spec_clip_format_clear (&self->format);
  spec_clipper_free (self->clipper);
  g_array_unref (self->starts);
  g_free (self->held);
  g_free (self);
}

/* It is negative while frames between two clips are passed over. */
static gint64
count_held (const SpecCutter *self)
{
  return self->frames - self->sent * self->step;
}

static gboolean
report_no_memory (const SpecCutter *self, gint64 frames, GError **error)
{
  return spec_fail (error, SPEC_ERROR_NO_MEMORY,
      "There is no memory for a clip of %" G_GINT64_FORMAT
      " frames of %zu bytes: lower {clip.frames}.",
      frames, self->frame_bytes);
}

static gboolean
send_clip (SpecCutter *self, GError **error)
{
  const gint64 held = count_held (self);
  SpecClipFormat format = self->format;
  format.frames = format.frames ? format.frames : held;
  format.step = spec_clip_step (&format);
  const SpecShape output = spec_clip_output_shape (&format, &self->frame);
  void *tensor = g_try_malloc_n (format.frames, spec_shape_frame_bytes (&output));
  if (!tensor)
    return report_no_memory (self, format.frames, error);
  spec_clipper_fill (self->clipper,
      &(SpecClipSet){1, 1, format.frames, format.step, .frames = self->held, .run_frames = held,
          .tensors = tensor});

  const SpecRows clip = {.values = tensor,
      .count = 1,
      .starts_run = self->sent == 0,
      .times = g_array_index (self->starts, SpecRowTimes, 0),
      .real_frames = held,
      .audio_frames = CLAMP (self->audio_frames - self->sent * self->step, 0, held)};
  self->sent++;
  g_array_remove_index (self->starts, 0);
  if (held > self->step)
    memmove (self->held, self->held + self->step * self->frame_bytes,
        (held - self->step) * self->frame_bytes);
  return self->func (self->data, &format, &clip, error);
}

static gboolean
make_room (SpecCutter *self, gint64 frames, GError **error)
{
  if (self->format.frames == 0 && frames == self->length)
    return spec_refuse_settings (error,
        "{clip.frames}=0 makes one clip of a whole run, and this run is longer than the "
        "%" G_GINT64_FORMAT " frames that fit {clip.memory-limit}=%" G_GUINT64_FORMAT
        ": set {clip.frames}, or raise {clip.memory-limit}.",
        frames - 1, self->memory_limit);
  if (frames <= self->capacity)
    return TRUE;

  const gint64 capacity = MIN (MAX (frames, 2 * self->capacity), self->length);
  guint8 *grown = g_try_realloc_n (self->held, capacity, self->frame_bytes);
  if (!grown)
    return report_no_memory (self, frames, error);
  self->held = grown;
  self->capacity = capacity;
  return TRUE;
}

/* Takes frames from number `first` on, until they reach the next clip or fill it. */
static gboolean
take_some (SpecCutter *self, const SpecRows *frames, gint64 first, GError **error)
{
  const gint64 held = count_held (self), left = (gint64) frames->count - first;
  if (held < 0) {
    self->frames += MIN (-held, left);
    return TRUE;
  }
  const gint64 taken = MIN (self->length - held, left);
  if (!make_room (self, held + taken, error))
    return FALSE;
  memcpy (self->held + held * self->frame_bytes,
      (const guint8 *) frames->values + first * self->frame_bytes, taken * self->frame_bytes);
  for (gint64 start = self->starts->len * self->step; start < held + taken; start += self->step) {
    SpecRowTimes times = spec_row_times_advance (frames->times, self->period, first + start - held);
    times.audio = SPEC_UNKNOWN_TIME;
    g_array_append_val (self->starts, times);
  }
  self->frames += taken;
  return held + taken < self->length || send_clip (self, error);
}

gboolean
spec_cutter_add (SpecCutter *self, const SpecRows *frames, GError **error)
{
  const gint64 start = self->frames;
  if (frames->audio_frames > 0)
    self->audio_frames = start + frames->audio_frames;
  while (self->frames - start < (gint64) frames->count) {
    if (!take_some (self, frames, self->frames - start, error)) {
      /* What is held would pass for a whole run, or have a hole in it. */
      spec_cutter_drop_run (self);
      return FALSE;
    }
  }
  return TRUE;
}

gboolean
spec_cutter_end_run (SpecCutter *self, GError **error)
{
  const gboolean ended =
      self->sent == spec_count_clips (&self->format, self->frames) || send_clip (self, error);
  spec_cutter_drop_run (self);
  return ended;
}

void
spec_cutter_drop_run (SpecCutter *self)
{
  self->frames = self->audio_frames = self->sent = 0;
  g_array_set_size (self->starts, 0);
  if (self->capacity * self->frame_bytes > IDLE_BYTES) {
    g_clear_pointer (&self->held, g_free);
    self->capacity = 0;
  }
}

const SpecRowTimes *
spec_cutter_get_pending_times (const SpecCutter *self)
{
  return self->starts->len ? &g_array_index (self->starts, SpecRowTimes, 0) : NULL;
}
