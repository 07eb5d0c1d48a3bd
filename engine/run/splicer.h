/* Keeps a queue of items for each of many rows, in host memory or on a GPU. There, all the work
 * goes on the caller's CUDA stream, and waits only where a buffer must grow. */
#pragma once

#include "engine/backend/gpu.h"

/* In place of a device's number. */
#define SPEC_HOST (-1)

typedef struct {
  gint device;
  guint threads; /* 0 chooses */
  gsize rows;
  SpecGpuSplicer *on_gpu;
  const SpecCallerStream *caller; /* of the push; NULL on the host */
  SpecSplice *splices;            /* those listed so far */
  gsize count;
  GArray *copies; /* likewise, of SpecRowCopy */
} SpecSplicer;

gboolean spec_splicer_init (
    SpecSplicer *self, gint device, guint threads, gsize rows, GError **error);

/* Waits for the work that is still on a GPU. */
void spec_splicer_clear (SpecSplicer *self);

/* These go round the work of a push. On a GPU, they keep it after that of the push before, on
 * whichever CUDA stream that was. */
gboolean spec_splicer_start_push (
    SpecSplicer *self, const SpecCallerStream *caller, GError **error);
gboolean spec_splicer_end_push (SpecSplicer *self, GError **error);

/* Lists what happens to the next `rows` rows. Of all its items ever, `received` have come, and each
 * holds those from number `first` on. It gets `added` more, and keeps those from `next_first` on.
 * Both may be the numbers of items that are yet to come. */
static inline void
spec_splicer_list (
    SpecSplicer *self, guint rows, gint64 first, gint64 received, guint added, gint64 next_first)
{
  first = MIN (first, received);
  const guint held = received - first, dropped = MIN (next_first, received + added) - first;
  SpecSplice *next = self->splices + self->count;
  if (self->count > 0 && next[-1].held == held && next[-1].added == added &&
      next[-1].dropped == dropped) {
    next[-1].end_row += rows;
    return;
  }
  *next = (SpecSplice){(self->count > 0 ? next[-1].end_row : 0) + rows, held, added, dropped};
  self->count++;
}

/* `output` is packed, with room for `room` items of each row. Sets all but a row's first `counts`
 * to zeros. */
gboolean spec_splicer_clear_tails (SpecSplicer *self, void *output, gsize item_bytes, gint64 room,
    const gint64 *counts, GError **error);

/* Lists a copy of an even number of bytes. Only spec_splicer_copy () makes sure that it is done,
 * and until then no other copy may write what it reads or writes. */
void spec_splicer_list_copy (SpecSplicer *self, guint8 *to, const guint8 *from, gsize bytes);
gboolean spec_splicer_copy (SpecSplicer *self, GError **error);

/* Memory where the rows lie. */
void *spec_splicer_allocate (const SpecSplicer *self, gsize bytes, GError **error);
void spec_splicer_free (const SpecSplicer *self, void *memory);

/* Start from zeros, but for `item_bytes`. */
typedef struct {
  gsize item_bytes;
  gsize stride; /* a whole number of items */
  guint8 *data;
  guint8 *spare; /* a GPU cannot drop items in place, so there the rows change sides */
  guint8 *memory;
} SpecRowBuffer;

/* The most that a row takes if it never has more than so many items. */
gsize spec_splicer_count_row_bytes (gint64 items, gsize item_bytes);

/* Makes room for so many items in each row, and may lose what they held. */
gboolean spec_splicer_reserve (
    SpecSplicer *self, SpecRowBuffer *buffer, gint64 items, GError **error);

/* Does to the buffer what has been listed for all the rows, and starts a new list. `room` is at
 * least as many items as any row then has. */
gboolean spec_splicer_add (SpecSplicer *self, SpecRowBuffer *buffer, const void *fresh,
    gssize fresh_stride, gint64 filled, gint64 room, GError **error);

void spec_splicer_release (const SpecSplicer *self, SpecRowBuffer *buffer);
