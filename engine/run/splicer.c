#include "engine/run/splicer.h"

#include "engine/base/workers.h"

/* Rows start on a cache line. */
#define ROW_ALIGNMENT 64

/* About 10 us of copying. A thread is woken only for several such tasks. */
#define TASK_BYTES ((gsize) 128 << 10)
#define TASKS_A_THREAD 4

gboolean
spec_splicer_init (SpecSplicer *self, gint device, guint threads, gsize rows, GError **error)
{
  *self = (SpecSplicer){device, threads, rows, .splices = g_new (SpecSplice, rows),
      .copies = g_array_new (FALSE, FALSE, sizeof (SpecRowCopy))};
  return device == SPEC_HOST || (self->on_gpu = spec_gpu_splicer_new (device, error));
}

void
spec_splicer_clear (SpecSplicer *self)
{
  g_clear_pointer (&self->on_gpu, spec_gpu_splicer_free);
  g_clear_pointer (&self->splices, g_free);
  g_clear_pointer (&self->copies, g_array_unref);
}

static gboolean
order (SpecSplicer *self, SpecPushStep step, GError **error)
{
  return !self->on_gpu || spec_gpu_splicer_order (self->on_gpu, step, self->caller, error);
}

gboolean
spec_splicer_start_push (SpecSplicer *self, const SpecCallerStream *caller, GError **error)
{
  self->caller = self->on_gpu ? caller : NULL;
  return order (self, SPEC_PUSH_STARTS, error);
}

gboolean
spec_splicer_end_push (SpecSplicer *self, GError **error)
{
  return order (self, SPEC_PUSH_ENDS, error);
}

typedef struct {
  const SpecSplicer *splicer;
  const SpecSpliceRows *rows;
  gsize task_rows;
} Work;

static void
splice_row (const SpecSpliceRows *rows, const SpecSplice *splice, gssize row)
{
  const gsize size = rows->item_bytes;
  const gsize dropped_old = MIN (splice->dropped, splice->held);
  const gsize dropped_fresh = splice->dropped - dropped_old;
  const gsize kept = splice->held - dropped_old, added = splice->added - dropped_fresh;
  guint8 *to = rows->to + row * rows->to_stride;
  if (kept > 0 && (rows->to != rows->old || dropped_old > 0))
    memmove (to, rows->old + row * rows->old_stride + dropped_old * size, kept * size);
  if (added > 0)
    memcpy (to + kept * size, rows->fresh + row * rows->fresh_stride + dropped_fresh * size,
        added * size);
  if (rows->filled > kept + added)
    memset (to + (kept + added) * size, 0, (rows->filled - kept - added) * size);
}

static void
splice_some_rows (gpointer data, guint task, guint worker)
{
  const Work *work = data;
  const SpecSplice *splice = work->splicer->splices;
  const gsize end = MIN ((task + 1) * work->task_rows, work->splicer->rows);
  for (gsize row = task * work->task_rows; row < end; row++) {
    while (row >= splice->end_row)
      splice++;
    splice_row (work->rows, splice, (gssize) row);
  }
}

/* `row_items` is about how many are written to a row. */
static gboolean
splice (SpecSplicer *self, const SpecSpliceRows *rows, gsize row_items, GError **error)
{
  const gsize count = self->count;
  self->count = 0;
  if (self->on_gpu)
    return spec_gpu_splicer_enqueue (self->on_gpu, rows, self->splices, count, self->caller, error);
  Work work = {self, rows, TASK_BYTES / MAX (row_items * rows->item_bytes, 1) + 1};
  const guint tasks = spec_divide_up (self->rows, work.task_rows);
  spec_workers_run (splice_some_rows, &work, tasks,
      MIN (tasks / TASKS_A_THREAD, self->threads ? self->threads : G_MAXUINT));
  return TRUE;
}

/* Splices count items in 32 bits, and the kernel counts words, which may be bytes. */
static gboolean
check_row (const SpecSplicer *self, gint64 items, gsize item_bytes, GError **error)
{
  return items * (self->on_gpu ? item_bytes : 1) <= G_MAXINT32 ||
      spec_fail (error, SPEC_ERROR_NO_MEMORY,
          "A stream cannot hold %zu bytes for one row. Use shorter chunks, or set {clip.frames}.",
          items * item_bytes);
}

gboolean
spec_splicer_clear_tails (SpecSplicer *self, void *output, gsize item_bytes, gint64 room,
    const gint64 *counts, GError **error)
{
  gint64 fewest = room;
  for (gsize row = 0; row < self->rows; row++)
    fewest = MIN (fewest, counts[row]);
  if (fewest == room)
    return TRUE;
  if (!check_row (self, room, item_bytes, error))
    return FALSE;
  for (gsize row = 0; row < self->rows; row++)
    spec_splicer_list (self, 1, 0, counts[row], 0, 0);
  const gint64 stride = room * (gint64) item_bytes;
  const SpecSpliceRows rows = {output, output, NULL, stride, stride, 0, item_bytes, room};
  return splice (self, &rows, room - fewest, error);
}

/* Makes the copy a further row of `last`, which has so many, if it lies where that would. */
static gboolean
extend_copy (SpecRowCopy *last, gint64 rows, const guint8 *to, const guint8 *from)
{
  const gint64 to_offset = (gintptr) to - (gintptr) last->to;
  const gint64 from_offset = (gintptr) from - (gintptr) last->from;
  if (rows == 1) {
    last->to_stride = (gint32) to_offset;
    last->from_stride = (gint32) from_offset;
  }
  const gboolean fits =
      to_offset == rows * last->to_stride && from_offset == rows * last->from_stride;
  last->end_row += fits;
  return fits;
}

void
spec_splicer_list_copy (SpecSplicer *self, guint8 *to, const guint8 *from, gsize bytes)
{
  if (!self->on_gpu) {
    memcpy (to, from, bytes);
    return;
  }
  const guint count = self->copies->len;
  SpecRowCopy *last = count > 0 ? &g_array_index (self->copies, SpecRowCopy, count - 1) : NULL;
  if (last && last->bytes == bytes &&
      extend_copy (last, last->end_row - (count > 1 ? last[-1].end_row : 0), to, from))
    return;
  const SpecRowCopy copy = {to, from, .bytes = bytes, .end_row = (last ? last->end_row : 0) + 1};
  g_array_append_val (self->copies, copy);
}

gboolean
spec_splicer_copy (SpecSplicer *self, GError **error)
{
  const gboolean is_done = self->copies->len == 0 ||
      spec_gpu_splicer_copy (self->on_gpu, (const SpecRowCopy *) self->copies->data,
          self->copies->len, self->caller, error);
  g_array_set_size (self->copies, 0);
  return is_done;
}

void *
spec_splicer_allocate (const SpecSplicer *self, gsize bytes, GError **error)
{
  if (self->device != SPEC_HOST)
    return spec_gpu_alloc (self->device, SPEC_MEMORY_DEVICE, bytes, error);
  void *memory = g_try_malloc (bytes);
  if (!memory)
    spec_fail (error, SPEC_ERROR_NO_MEMORY,
        "The system has no %zu bytes of memory left for what the stream holds.", bytes);
  return memory;
}

void
spec_splicer_free (const SpecSplicer *self, void *memory)
{
  if (self->device == SPEC_HOST)
    g_free (memory);
  else
    spec_gpu_free (self->device, SPEC_MEMORY_DEVICE, memory);
}

void
spec_splicer_release (const SpecSplicer *self, SpecRowBuffer *buffer)
{
  spec_splicer_free (self, g_steal_pointer (&buffer->memory));
}

gsize
spec_splicer_count_row_bytes (gint64 items, gsize item_bytes)
{
  const gsize aligned = ROW_ALIGNMENT / spec_greatest_common_divisor (item_bytes, ROW_ALIGNMENT);
  return item_bytes * spec_round_up (items + items / 4 + 4, aligned);
}

/* Gives the buffer new memory if it needs more. It takes some extra, so that this is rare. */
static gboolean
grow (SpecSplicer *self, SpecRowBuffer *buffer, gint64 items, gsize sides, GError **error)
{
  const gsize size = buffer->item_bytes;
  if (MAX (items, 1) * size <= buffer->stride)
    return TRUE;
  if (!check_row (self, items, buffer->item_bytes, error))
    return FALSE;
  const gsize stride = spec_splicer_count_row_bytes (items, size);
  const gsize side = stride * self->rows;
  guint8 *memory =
      spec_splicer_allocate (self, self->on_gpu ? sides * side : side + ROW_ALIGNMENT, error);
  if (!memory)
    return FALSE;
  guint8 *data = memory + -(guintptr) memory % ROW_ALIGNMENT;
  *buffer = (SpecRowBuffer){buffer->item_bytes, stride, data, data + side, memory};
  return TRUE;
}

/* Frees the memory that a buffer has outgrown, once nothing uses it. */
static gboolean
retire (SpecSplicer *self, SpecRowBuffer *old, const SpecRowBuffer *buffer, GError **error)
{
  if (!old->memory || old->memory == buffer->memory)
    return TRUE;
  const gboolean is_idle = order (self, SPEC_PUSH_WAITS, error);
  spec_splicer_release (self, old);
  return is_idle;
}

gboolean
spec_splicer_reserve (SpecSplicer *self, SpecRowBuffer *buffer, gint64 items, GError **error)
{
  SpecRowBuffer old = *buffer;
  return grow (self, buffer, items, 1, error) && retire (self, &old, buffer, error);
}

gboolean
spec_splicer_add (SpecSplicer *self, SpecRowBuffer *buffer, const void *fresh, gssize fresh_stride,
    gint64 filled, gint64 room, GError **error)
{
  SpecRowBuffer old = *buffer;
  if (!grow (self, buffer, room, 2, error))
    return FALSE;
  guint most_added = 0, most_dropped = 0;
  for (const SpecSplice *s = self->splices; s < self->splices + self->count; s++) {
    most_added = MAX (most_added, s->added);
    most_dropped = MAX (most_dropped, s->dropped);
  }
  if (self->on_gpu && most_dropped > 0 && buffer->data == old.data) {
    buffer->data = old.spare;
    buffer->spare = old.data;
  }
  const SpecSpliceRows rows = {buffer->data, old.data, fresh, (gint64) buffer->stride,
      (gint64) old.stride, fresh_stride, buffer->item_bytes, filled};
  const gboolean is_done = splice (self, &rows, most_added, error);
  return retire (self, &old, buffer, is_done ? error : NULL) && is_done;
}
