/* Cuts a run of samples, however it arrives, into jobs.
 *
 * Samples collect in a slot, which covers one batch of frames and starts with the overlap. A job
 * is a view of a slot, so ready frames can leave early while the rest of the slot fills. */
#pragma once

#include "engine/backend/job.h"

typedef struct {
  const guint8 *data; /* NULL is silence */
  gint64 count;
  gsize plane_stride;         /* planar input: bytes from one channel to the next, ... */
  const gsize *plane_offsets; /* ... or, if not NULL, each channel's offset from `data` */

  /* Jobs may read `data` where it lies, so that only the samples at its ends are copied. The chunk
   * then has no plane_offsets, and is aligned as a segment's samples are. */
  gboolean in_place;

  gboolean is_on_device; /* `data` is memory of the GPU `device` */
  gint device;
} SpecChunk;

static inline gsize
spec_chunk_find_plane (const SpecChunk *chunk, guint plane)
{
  return chunk->plane_offsets ? chunk->plane_offsets[plane] : plane * chunk->plane_stride;
}

/* The first two may block, and may give up, with NULL or FALSE. The framer's call then
 * returns FALSE, and spec_framer_reset () must come next. */
typedef struct {
  /* Returns spec_framer_slot_bytes () bytes that no job reads any more. The slot before it must
   * stay as it is until the next call. */
  guint8 *(*take_slot) (gpointer data);

  /* Takes a job of one segment, whose output is left for the callee to fill in. It reads the
   * newest slot, or with `in_place` the chunk that is being pushed. */
  gboolean (*emit) (gpointer data, const SpecSegment *segment, gboolean partial, gboolean in_place);

  /* Copies from a chunk that is on a GPU. */
  void (*download) (gpointer data, gint device, void *to, const void *from, gsize size);
} SpecFramerFuncs;

/* The frames whose samples are all among the first `received`, and which are sure to exist. */
gint64 spec_count_ready_frames (const SpecPlan *plan, gint64 received);

typedef struct SpecFramer SpecFramer;

/* The largest batch of at most `frames` that suits the plan's `average`. */
guint spec_framer_round_batch (const SpecPlan *plan, guint frames);

guint64 spec_framer_slot_bytes (const SpecPlan *plan, guint batch_frames);

/* `batch_frames` is from spec_framer_round_batch (). `threads` is for spec_workers_copy ().
 * The framer borrows the plan, and is freed with g_free (). */
SpecFramer *spec_framer_new (const SpecPlan *plan, guint batch_frames, guint threads,
    const SpecFramerFuncs *funcs, gpointer data);

/* Adds to the run, and emits the batches that are full. */
gboolean spec_framer_push (SpecFramer *framer, const SpecChunk *chunk);

/* Whether frames that would give output are waiting for their batch to fill. */
gboolean spec_framer_has_ready (const SpecFramer *framer);

/* Emits those, as one job. Takes no slot. */
gboolean spec_framer_emit_ready (SpecFramer *framer);

/* The frames of the run whose samples are all here. */
gint64 spec_framer_count_ready (const SpecFramer *framer);

/* Emits those that are in no job yet, even if they only add to a long average. Takes no slot. */
gboolean spec_framer_emit_all_ready (SpecFramer *framer);

/* Pads the run's end and emits all that is left. spec_framer_reset () must follow. */
gboolean spec_framer_end_run (SpecFramer *framer);

/* For average-time, gives the last frame of the run that has just ended, in the newest slot.
 * Returns FALSE if the run had none. */
gboolean spec_framer_get_last_frame (const SpecFramer *framer, SpecSegment *segment);

/* The input samples of the run so far. */
gint64 spec_framer_count_received (const SpecFramer *framer);

/* Forgets the run. The next sample starts a new one. */
void spec_framer_reset (SpecFramer *framer);
