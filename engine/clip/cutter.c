#include "engine/clip/cutter.h"

#include "engine/base/error.h"
#include "engine/clip/store.h"

struct SpecCutter {
  SpecClipFormat format;
  SpecFramePeriod period;
  SpecClipFunc func;
  SpecClipBlockFunc block_func;
  gpointer data;
  gsize frame_bytes;
  gsize output_frame_bytes;
  guint64 memory_limit;

  /* A whole run is cut as a clip that is one frame longer than the limit, and must never fill. */
  gint64 length;
  gint64 step;

  /* These count from the run's start. The frames from clip number `sent` on are held. */
  gint64 frames;
  gint64 audio_frames;
  gint64 sent;
  SpecClipStore *held;
  GArray *starts; /* the SpecRowTimes of each clip that has begun and is not sent */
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
  *self = (SpecCutter){.period = period, .func = func, .data = data};
  spec_clip_format_copy (&self->format, format);
  self->held = spec_clip_store_new (&self->format, frame, memory_limit);
  self->frame_bytes = frame_bytes;
  const SpecShape output = spec_clip_output_shape (format, frame);
  self->output_frame_bytes = spec_shape_frame_bytes (&output);
  self->memory_limit = memory_limit;
  self->length = format->frames ? format->frames : 1 + MIN (memory_limit / frame_bytes, G_MAXINT);
  self->step = format->step ? format->step : self->length;
  self->starts = g_array_new (FALSE, FALSE, sizeof (SpecRowTimes));
  return self;
}

void
spec_cutter_free (SpecCutter *self)
{
  spec_clip_store_free (self->held);
  spec_clip_format_clear (&self->format);
  g_array_unref (self->starts);
  g_free (self);
}

void
spec_cutter_set_block_func (SpecCutter *self, SpecClipBlockFunc func)
{
  self->block_func = func;
}

/* It is negative while frames between two clips are passed over. */
static gint64
count_held (const SpecCutter *self)
{
  return self->frames - self->sent * self->step;
}

static gboolean
send_clips (SpecCutter *self, guint count, GError **error)
{
  SpecClipFormat format = self->format;
  format.frames = format.frames ? format.frames : count_held (self);
  format.step = spec_clip_step (&format);
  SpecBlock *block = NULL;
  g_autofree void **tensors = g_new0 (void *, count);
  gboolean goes_on =
      spec_clip_store_make (self->held, count, format.frames, &block, tensors, error) &&
      spec_clip_store_drop (self->held, count * self->step, error);
  const gsize bytes = self->output_frame_bytes * format.frames;
  guint8 *on_gpu = block ? block->data : NULL;
  if (block && goes_on)
    self->block_func (self->data, block, count * bytes);
  else if (block)
    spec_block_release (block);

  for (guint i = 0; i < count; i++) {
    if (!goes_on) {
      g_free (tensors[i]);
      continue;
    }
    const gint64 real_frames = MIN (count_held (self), format.frames);
    const SpecRows clip = {.values = on_gpu ? on_gpu + i * bytes : tensors[i],
        .count = 1,
        .starts_run = self->sent == 0,
        .times = g_array_index (self->starts, SpecRowTimes, i),
        .real_frames = real_frames,
        .audio_frames = CLAMP (self->audio_frames - self->sent * self->step, 0, real_frames)};
    self->sent++;
    goes_on = self->func (self->data, &format, &clip, error);
  }
  if (goes_on)
    g_array_remove_range (self->starts, 0, count);
  return goes_on;
}

/* Takes frames from number `first` on, until they reach the next clip, or fill as many as are made
 * at once. */
static gboolean
take_some (SpecCutter *self, const SpecRows *frames, gint device, gint64 first, GError **error)
{
  const gint64 held = count_held (self), left = (gint64) frames->count - first;
  if (held < 0) {
    self->frames += MIN (-held, left);
    return TRUE;
  }
  const gint64 most = self->length + (spec_clip_store_expect (self->held, device) - 1) * self->step;
  const gint64 taken = MIN (most - held, left);
  if (self->format.frames == 0 && held + taken == self->length)
    return spec_refuse_settings (error,
        "{clip.frames}=0 makes one clip of a whole run, and this run is longer than the "
        "%" G_GINT64_FORMAT " frames that fit {clip.memory-limit}=%" G_GUINT64_FORMAT
        ": set {clip.frames}, or raise {clip.memory-limit}.",
        self->length - 1, self->memory_limit);
  if (!spec_clip_store_add (self->held, (const guint8 *) frames->values + first * self->frame_bytes,
          taken, most, error))
    return FALSE;
  for (gint64 start = self->starts->len * self->step; start < held + taken; start += self->step) {
    SpecRowTimes times = spec_row_times_advance (frames->times, self->period, first + start - held);
    times.audio = SPEC_UNKNOWN_TIME;
    g_array_append_val (self->starts, times);
  }
  self->frames += taken;
  return held + taken < self->length ||
      send_clips (self, 1 + (held + taken - self->length) / self->step, error);
}

gboolean
spec_cutter_add (SpecCutter *self, const SpecRows *frames, gint device, GError **error)
{
  const gint64 start = self->frames;
  if (frames->audio_frames > 0)
    self->audio_frames = start + frames->audio_frames;
  while (self->frames - start < (gint64) frames->count) {
    if (!take_some (self, frames, device, self->frames - start, error)) {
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
      self->sent == spec_count_clips (&self->format, self->frames) || send_clips (self, 1, error);
  spec_cutter_drop_run (self);
  return ended;
}

void
spec_cutter_drop_run (SpecCutter *self)
{
  self->frames = self->audio_frames = self->sent = 0;
  g_array_set_size (self->starts, 0);
  spec_clip_store_clear (self->held);
}

const SpecRowTimes *
spec_cutter_get_pending_times (const SpecCutter *self)
{
  return self->starts->len ? &g_array_index (self->starts, SpecRowTimes, 0) : NULL;
}
