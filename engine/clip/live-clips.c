/* A buffer holds each row's frames, from the start of its next clip. Whole signals differ in
 * length, so they wait in pages, and only those that end come to the buffer, one right after
 * another. */
#include "engine/clip/live-clips.h"

#include "engine/clip/cutter.h"
#include "engine/run/row-pages.h"

/* A set's workspace is aligned to this. */
#define WORKSPACE_UNIT 16

typedef struct {
  gint64 frames;      /* of the signal so far */
  gint64 clips;       /* that those have given */
  gint64 first_frame; /* in the buffer */
} Row;

struct SpecLiveClips {
  SpecClipFormat format; /* without its tables */
  SpecShape frame;
  SpecSplicer *splicer;
  const SpecGpuClipper *on_gpu;
  SpecClipper *on_host;
  Row *rows;
  gint64 *counts; /* of each row's clips in the latest push */
  GArray *sets;
  SpecRowBuffer fresh, held, workspace;
  SpecRowPages *pages; /* only for clips of whole signals */
};

SpecLiveClips *
spec_live_clips_new (const SpecClipFormat *format, const SpecShape *frame, SpecSplicer *splicer,
    const SpecGpuClipper *on_gpu)
{
  const SpecRowBuffer frames = {.item_bytes = spec_shape_frame_bytes (frame)};
  const SpecLiveClips self = {{format->frames, format->step, .mfcc = format->mfcc}, *frame, splicer,
      on_gpu, on_gpu ? NULL : spec_clipper_new (format, frame), g_new0 (Row, splicer->rows),
      g_new (gint64, splicer->rows), g_array_new (FALSE, FALSE, sizeof (SpecClipSet)), frames,
      frames, {.item_bytes = WORKSPACE_UNIT},
      format->frames ? NULL : spec_row_pages_new (splicer, frames.item_bytes)};
  return g_memdup2 (&self, sizeof self);
}

void
spec_live_clips_free (SpecLiveClips *self)
{
  spec_splicer_release (self->splicer, &self->fresh);
  spec_splicer_release (self->splicer, &self->held);
  spec_splicer_release (self->splicer, &self->workspace);
  g_clear_pointer (&self->pages, spec_row_pages_free);
  g_clear_pointer (&self->on_host, spec_clipper_free);
  g_array_unref (self->sets);
  g_free (self->counts);
  g_free (self->rows);
  g_free (self);
}

static gint64
count_new_clips (const SpecLiveClips *self, const Row *row, gint64 added, gboolean ends)
{
  const SpecClipFormat *format = &self->format;
  const gint64 frames = row->frames + added;
  if (ends)
    return spec_count_clips (format, frames) - row->clips;
  return format->frames && frames >= format->frames
      ? 1 + (frames - format->frames) / spec_clip_step (format) - row->clips
      : 0;
}

gint64
spec_live_clips_count (
    const SpecLiveClips *self, const SpecChunks *chunks, const gint64 *frames, gint64 *counts)
{
  gint64 most = 0;
  for (gsize i = 0; i < self->splicer->rows; i++) {
    const Row *row = &self->rows[i];
    counts[i] = count_new_clips (self, row, frames[i], spec_chunks_end (chunks, i));
    if (self->format.frames == 0)
      counts[i] *= row->frames + frames[i];
    most = MAX (most, counts[i]);
  }
  return most;
}

/* Makes room for so many items in all, whatever their rows. */
static gboolean
reserve_in_all (SpecLiveClips *self, SpecRowBuffer *buffer, gsize items, GError **error)
{
  return spec_splicer_reserve (
      self->splicer, buffer, (gint64) spec_divide_up (items, self->splicer->rows), error);
}

static gboolean
add_to_pages (SpecLiveClips *self, const SpecChunks *chunks, const gint64 *frames, gsize stride,
    GError **error)
{
  gsize ended = 0;
  for (gsize i = 0; i < self->splicer->rows; i++)
    ended += self->counts[i];
  return spec_row_pages_add (self->pages, self->fresh.data, stride, frames, error) &&
      (ended == 0 ||
          (reserve_in_all (self, &self->held, ended, error) &&
              spec_row_pages_take (self->pages, chunks->ends, self->held.data, error)));
}

/* Computes the new frames, and adds them to those that are held. */
static gboolean
add_frames (SpecLiveClips *self, SpecLive *live, const SpecChunks *chunks, const gint64 *frames,
    GError **error)
{
  SpecSplicer *splicer = self->splicer;
  gint64 most_added = 0, most_held = self->format.frames;
  for (gsize i = 0; i < splicer->rows; i++)
    most_added = MAX (most_added, frames[i]);
  if (!spec_splicer_reserve (splicer, &self->fresh, most_added, error) ||
      !spec_live_push (live, chunks, self->fresh.data, most_added, error))
    return FALSE;
  if (self->pages)
    return add_to_pages (self, chunks, frames, most_added * self->fresh.item_bytes, error);

  for (gsize i = 0; i < splicer->rows; i++) {
    Row *row = &self->rows[i];
    const gint64 first = row->clips * spec_clip_step (&self->format);
    spec_splicer_list (splicer, 1, row->first_frame, row->frames, frames[i], first);
    most_held = MAX (most_held, row->frames - first);
    row->first_frame = first;
  }
  return spec_splicer_add (splicer, &self->held, self->fresh.data,
      most_added * (gssize) self->fresh.item_bytes, 0, most_held + most_added, error);
}

/* A row's clips join the set of the row before it, if they are the same ones of its signal. */
static void
add_sets (SpecLiveClips *self, gsize index, SpecClipSet set, gsize clip_bytes)
{
  const gint64 most = spec_clip_set_count_most_clips (&self->frame, set.length);
  const gint64 count = self->counts[index];
  SpecClipSet *last =
      self->sets->len ? &g_array_index (self->sets, SpecClipSet, self->sets->len - 1) : NULL;
  if (last && self->counts[index - 1] == count && last->first_clip == set.first_clip &&
      last->run_frames == set.run_frames && (last->signals + 1) * count <= most) {
    last->signals++;
    return;
  }
  for (gint64 done = 0; done < count; done += most) {
    SpecClipSet some = set;
    some.clips = MIN (count - done, most);
    some.first_clip += done;
    some.frames = (const guint8 *) set.frames + done * set.step * self->held.item_bytes;
    some.tensors = (guint8 *) set.tensors + done * clip_bytes;
    g_array_append_val (self->sets, some);
  }
}

gboolean
spec_live_clips_push (SpecLiveClips *self, SpecLive *live, const SpecChunks *chunks,
    const gint64 *frames, void *output, GError **error)
{
  SpecSplicer *splicer = self->splicer;
  const gint64 most = spec_live_clips_count (self, chunks, frames, self->counts);
  const gint64 length = self->format.frames ? self->format.frames : most;
  const gint64 room = self->format.frames ? most : most > 0;
  const gsize workspace =
      self->on_gpu && length ? spec_gpu_clipper_count_workspace (self->on_gpu, length) : 0;
  gsize clips = 0;
  for (gsize i = 0; i < splicer->rows; i++)
    clips += MIN (self->counts[i], room);
  const gsize units = spec_divide_up (workspace, WORKSPACE_UNIT);
  if (!add_frames (self, live, chunks, frames, error) ||
      !reserve_in_all (
          self, &self->workspace, MAX (clips, self->pages ? 0 : splicer->rows) * units, error))
    return FALSE;

  const SpecShape shape = spec_clip_output_shape (&self->format, &self->frame);
  const gsize clip_bytes = length * spec_shape_frame_bytes (&shape);
  SpecClipSet set = {1, .length = length, .step = self->format.step ? self->format.step : length,
      .held_frames = (gint64) (self->held.stride / self->held.item_bytes), .signal_clips = room,
      .workspace = self->workspace.data};
  gsize ended_frames = 0;
  g_array_set_size (self->sets, 0);
  for (gsize i = 0; i < splicer->rows; i++) {
    Row *row = &self->rows[i];
    self->counts[i] = MIN (self->counts[i], room);
    if (self->counts[i] > 0) {
      set.first_clip = row->clips;
      set.run_frames = row->frames + frames[i];
      set.frames = self->held.data +
          (self->pages ? ended_frames * self->held.item_bytes : i * self->held.stride);
      set.held_frames = self->pages ? set.run_frames : set.held_frames;
      set.tensors = (guint8 *) output + i * room * clip_bytes;
      add_sets (self, i, set, clip_bytes);
      set.workspace = (guint8 *) set.workspace + self->counts[i] * units * WORKSPACE_UNIT;
      ended_frames += set.run_frames;
    }
    row->frames += frames[i];
    row->clips += self->counts[i];
    if (spec_chunks_end (chunks, i))
      *row = (Row){0};
  }

  const SpecClipSet *sets = (const SpecClipSet *) self->sets->data;
  for (guint i = 0; self->on_host && i < self->sets->len; i++)
    spec_clipper_fill (self->on_host, &sets[i]);
  return (self->on_host ||
             spec_gpu_clipper_enqueue (
                 self->on_gpu, sets, self->sets->len, splicer->caller, error)) &&
      spec_splicer_clear_tails (splicer, output, clip_bytes, room, self->counts, error);
}
