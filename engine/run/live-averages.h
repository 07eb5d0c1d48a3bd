/* Averages the frames of many live rows. Each row has totals of its own, so the rows may be
 * anywhere in their averages and still share their launches. */
#pragma once

#include "engine/run/executor.h"
#include "engine/run/splicer.h"

typedef struct SpecLiveAverages SpecLiveAverages;

/* Some new frames of neighbouring rows that are in step. */
typedef struct {
  gsize first_row;
  gsize rows;
  SpecExtent extent; /* of their signals */
  SpecFrameRange frames;
  gsize place;  /* of the first row's first frame, in the room for frames */
  gsize stride; /* frames from one row to the next */

  /* The averages from `*next` to before `end` are closed, as far as the frames complete them. That
   * moves `*next` on. The first row's average number `end` would go to `output_end`. */
  gint64 *next;
  gint64 end;
  guint8 *output_end;
  gsize output_stride; /* in bytes */
} SpecLiveFrames;

/* Borrows the splicer, and opens `executor` anew so that it gives the frames before the average. */
SpecLiveAverages *spec_live_averages_new (
    SpecExecutor *executor, SpecSplicer *splicer, GError **error);
void spec_live_averages_free (SpecLiveAverages *self);

/* What it needs of the caller's workspace. */
gsize spec_live_averages_count_workspace (const SpecLiveAverages *self);

/* The room for frames holds at least one for each row. */
gsize spec_live_averages_count_places (const SpecLiveAverages *self);
float *spec_live_averages_find_place (const SpecLiveAverages *self, gsize place);

/* Takes in frames that have been computed, after which their room is free. No row may come twice.
 */
gboolean spec_live_averages_add (
    SpecLiveAverages *self, const SpecLiveFrames *list, gsize count, GError **error);
