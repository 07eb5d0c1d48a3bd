#include "engine/clip/store.h"

#include "engine/backend/gpu.h"
#include "engine/base/error.h"
#include "engine/clip/cutter.h"

/* A larger room is not kept for the next run. */
#define IDLE_BYTES ((gsize) 4 << 20)

/* On a GPU, as many clips as fit such a block share their launches and their wait. */
#define BLOCK_BYTES ((gsize) 2 << 20)
#define MOST_BLOCKS 16

typedef struct {
  guint8 *data;
  gint64 capacity; /* in frames */
} Room;

struct SpecClipStore {
  const SpecClipFormat *format;
  SpecShape frame;
  gsize frame_bytes;
  gsize output_frame_bytes;
  guint64 memory_limit;
  SpecClipper *clipper;

  /* The frames held are `count` from number `first` on, in the room where they lie. */
  Room host_room;
  Room gpu_room;
  gboolean is_on_gpu;
  gint64 first;
  gint64 count;
  gint source; /* the device of the frames that come next, or -1 */

  gint device;                 /* -1 until frames have come from one */
  SpecGpuClipper *gpu_clipper; /* NULL if that device cannot be used */
  SpecPool *tensors;
  guint block_clips;
  gsize block_bytes;
  SpecBlock *workspace;
};

SpecClipStore *
spec_clip_store_new (const SpecClipFormat *format, const SpecShape *frame, guint64 memory_limit)
{
  const SpecShape output = spec_clip_output_shape (format, frame);
  SpecClipStore *self = g_new (SpecClipStore, 1);
  *self = (SpecClipStore){format, *frame, spec_shape_frame_bytes (frame),
      spec_shape_frame_bytes (&output), memory_limit, spec_clipper_new (format, frame),
      .device = -1};
  return self;
}

static void
free_gpu_room (SpecClipStore *self)
{
  spec_gpu_free (self->device, SPEC_MEMORY_DEVICE, self->gpu_room.data);
  self->gpu_room = (Room){0};
}

static void
close_gpu (SpecClipStore *self)
{
  free_gpu_room (self);
  g_clear_pointer (&self->gpu_clipper, spec_gpu_clipper_free);
  g_clear_pointer (&self->tensors, spec_pool_close);
  g_clear_pointer (&self->workspace, spec_block_release);
}

void
spec_clip_store_free (SpecClipStore *self)
{
  close_gpu (self);
  spec_clipper_free (self->clipper);
  g_free (self->host_room.data);
  g_free (self);
}

static void
open_gpu (SpecClipStore *self, gint device)
{
  const SpecClipFormat *format = self->format;
  const gsize reach = MAX (format->frames, format->step) * self->frame_bytes;
  self->device = device;
  self->block_clips = format->frames ? MAX (BLOCK_BYTES / reach, 1) : 1;
  self->block_bytes =
      format->frames ? self->output_frame_bytes * format->frames * self->block_clips : BLOCK_BYTES;
  const guint64 fitting = self->memory_limit / spec_gpu_footprint (self->block_bytes);
  self->tensors = spec_pool_new (
      SPEC_MEMORY_DEVICE, device, self->block_bytes, 1, CLAMP (fitting, 1, MOST_BLOCKS));
  if (!self->tensors ||
      !(self->gpu_clipper = spec_gpu_clipper_new (device, format, &self->frame, NULL)))
    close_gpu (self);
}

static gboolean
goes_to_gpu (const SpecClipStore *self)
{
  return self->gpu_clipper && (self->source >= 0 || (self->is_on_gpu && self->count > 0));
}

guint
spec_clip_store_expect (SpecClipStore *self, gint device)
{
  if (device >= 0 && self->device < 0)
    open_gpu (self, device);
  self->source = device;
  return goes_to_gpu (self) ? self->block_clips : 1;
}

static guint8 *
find_frame (const SpecClipStore *self, gint64 number)
{
  const Room *room = self->is_on_gpu ? &self->gpu_room : &self->host_room;
  return room->data + (self->first + number) * self->frame_bytes;
}

static gboolean
copy_frames (const SpecClipStore *self, gboolean involves_gpu, void *to, const void *from,
    gint64 count, GError **error)
{
  if (count > 0 && involves_gpu)
    return spec_gpu_copy (self->device, to, from, count * self->frame_bytes, error);
  if (count > 0)
    memcpy (to, from, count * self->frame_bytes);
  return TRUE;
}

static gboolean
report_no_memory (const SpecClipStore *self, gint64 frames, GError **error)
{
  return spec_fail (error, SPEC_ERROR_NO_MEMORY,
      "There is no memory for a clip of %" G_GINT64_FORMAT
      " frames of %zu bytes: lower {clip.frames}.",
      frames, self->frame_bytes);
}

/* These two bring the frames held into their room, and leave it with space for `needed`. */

static gboolean
settle_on_host (SpecClipStore *self, gint64 needed, gint64 most, GError **error)
{
  Room *room = &self->host_room;
  if (needed > room->capacity) {
    const gint64 capacity = CLAMP (2 * room->capacity, needed, most);
    guint8 *grown = g_try_realloc_n (room->data, capacity, self->frame_bytes);
    if (!grown)
      return report_no_memory (self, needed, error);
    *room = (Room){grown, capacity};
  }
  const guint8 *held = self->is_on_gpu ? find_frame (self, 0) : NULL;
  self->is_on_gpu = FALSE;
  return !held || copy_frames (self, TRUE, find_frame (self, 0), held, self->count, error);
}

static gboolean
settle_on_gpu (SpecClipStore *self, gint64 needed, gint64 most, GError **error)
{
  Room room = self->gpu_room;
  if (needed <= room.capacity && self->is_on_gpu)
    return TRUE;
  if (needed > room.capacity) {
    /* Growing waits for the whole GPU, so the room starts large. */
    const gint64 usual = MAX (2 * room.capacity, (gint64) (IDLE_BYTES / self->frame_bytes));
    room.capacity = CLAMP (usual, needed, most);
    room.data =
        spec_gpu_alloc (self->device, SPEC_MEMORY_DEVICE, room.capacity * self->frame_bytes, NULL);
  }
  if (!room.data) {
    const gboolean settled = settle_on_host (self, needed, most, error);
    close_gpu (self);
    return settled;
  }

  const gboolean copied = self->count == 0 ||
      copy_frames (self, TRUE, room.data + self->first * self->frame_bytes, find_frame (self, 0),
          self->count, error);
  if (room.data != self->gpu_room.data)
    free_gpu_room (self);
  self->gpu_room = room;
  self->is_on_gpu = TRUE;
  return copied;
}

gboolean
spec_clip_store_add (
    SpecClipStore *self, const void *frames, gint64 count, gint64 most, GError **error)
{
  const gboolean overlaps = spec_clip_step (self->format) < self->format->frames;
  const gint64 needed = self->first + self->count + count;
  most += overlaps ? self->format->frames : 0;
  if (!(goes_to_gpu (self) ? settle_on_gpu : settle_on_host) (self, needed, most, error))
    return FALSE;
  self->count += count;
  return copy_frames (self, self->is_on_gpu || self->source >= 0,
      find_frame (self, self->count - count), frames, count, error);
}

/* What is left moves to the front only once the two places no longer overlap. */
gboolean
spec_clip_store_drop (SpecClipStore *self, gint64 count, GError **error)
{
  count = MIN (count, self->count);
  self->first += count;
  self->count -= count;
  if (self->first < self->count)
    return TRUE;
  const guint8 *left = find_frame (self, 0);
  self->first = 0;
  return copy_frames (self, self->is_on_gpu, find_frame (self, 0), left, self->count, error);
}

void
spec_clip_store_clear (SpecClipStore *self)
{
  self->first = self->count = 0;
  self->is_on_gpu = FALSE;
  if (self->gpu_room.capacity * self->frame_bytes > IDLE_BYTES)
    free_gpu_room (self);
  if (self->host_room.capacity * self->frame_bytes > IDLE_BYTES) {
    g_free (self->host_room.data);
    self->host_room = (Room){0};
  }
}

/* NULL if the pool's blocks are all out, or the GPU is full. */
static SpecBlock *
take_gpu_memory (SpecClipStore *self, SpecClipSet *set)
{
  const gint64 usual_length =
      (gint64) (self->block_bytes / self->block_clips / self->output_frame_bytes);
  const gsize workspace_bytes = self->block_clips *
      spec_gpu_clipper_count_workspace (self->gpu_clipper, MAX (set->length, usual_length));
  if (workspace_bytes > (self->workspace ? self->workspace->size : 0)) {
    g_clear_pointer (&self->workspace, spec_block_release);
    if (!(self->workspace = spec_block_new (SPEC_MEMORY_DEVICE, self->device, workspace_bytes)))
      return NULL;
  }
  set->workspace = self->workspace ? self->workspace->data : NULL;
  const gsize bytes = self->output_frame_bytes * set->length * set->clips;
  return bytes <= self->block_bytes ? spec_pool_take (self->tensors)
                                    : spec_block_new (SPEC_MEMORY_DEVICE, self->device, bytes);
}

static gboolean
make_on_host (SpecClipStore *self, SpecClipSet set, void **tensors, GError **error)
{
  g_autofree void *download = NULL;
  if (self->is_on_gpu) {
    if (!(download = g_try_malloc_n (self->count, self->frame_bytes)))
      return report_no_memory (self, self->count, error);
    if (!copy_frames (self, TRUE, download, set.frames, self->count, error))
      return FALSE;
    set.frames = download;
  }
  const guint clips = set.clips;
  for (set.clips = 1; set.first_clip < clips; set.first_clip++) {
    set.tensors = tensors[set.first_clip] = g_try_malloc_n (set.length, self->output_frame_bytes);
    if (!set.tensors)
      return report_no_memory (self, set.length, error);
    spec_clipper_fill (self->clipper, &set);
    if (set.first_clip + 1 < clips)
      set.frames = (const guint8 *) set.frames + set.step * self->frame_bytes;
  }
  return TRUE;
}

gboolean
spec_clip_store_make (SpecClipStore *self, guint clips, guint length, SpecBlock **block,
    void **on_host, GError **error)
{
  SpecClipSet set = {1, clips, length, self->format->step ? self->format->step : length,
      .frames = find_frame (self, 0), .run_frames = self->count};
  *block = self->is_on_gpu ? take_gpu_memory (self, &set) : NULL;
  if (!*block)
    return make_on_host (self, set, on_host, error);
  set.tensors = (*block)->data;
  if (!spec_gpu_clipper_fill (self->gpu_clipper, &set, error))
    g_clear_pointer (block, spec_block_release);
  return *block != NULL;
}
