/* Analyses many signals that arrive piece by piece, one in each row, with one launch for all.
 * Unlike stream.h, it has no clock and no queue: a push gives the frames that it completes. */
#pragma once

#include "engine/run/executor.h"
#include "engine/run/splicer.h"

/* The next samples of each row, interleaved. They need not be aligned. */
typedef struct {
  const guint8 *samples;
  gssize stride;
  gint64 length;
  const gint64 *lengths; /* optional: each row's own, up to `length` */
  const guint8 *ends;    /* optional: not 0 where the row's signal ends with this chunk */
} SpecChunks;

static inline gboolean
spec_chunks_end (const SpecChunks *chunks, gsize row)
{
  return chunks->ends && chunks->ends[row] != 0;
}

typedef struct SpecLive SpecLive;

/* Borrows both. The splicer says how many rows there are and where they lie, and the executor must
 * be open for whole runs there. It may be opened anew, for a part of its plan. */
SpecLive *spec_live_new (SpecExecutor *executor, SpecSplicer *splicer, GError **error);
void spec_live_free (SpecLive *self);

/* The plan that the executor came with. */
const SpecPlan *spec_live_get_plan (const SpecLive *self);

/* What a push needs on the caller's stream. */
gsize spec_live_count_workspace (const SpecLive *self);

/* Refuses chunks after which a row would last too long for average-time. */
gboolean spec_live_check_duration (const SpecLive *self, const SpecChunks *chunks, GError **error);

/* Writes the output frames that a push would give each row, and returns the most. */
gint64 spec_live_count (const SpecLive *self, const SpecChunks *chunks, gint64 *counts);

/* `output` has room for that most, `room`, for one row after another. What follows a row's own
 * frames is left undefined. After an error, only freeing may follow. */
gboolean spec_live_push (
    SpecLive *self, const SpecChunks *chunks, void *output, gint64 room, GError **error);
