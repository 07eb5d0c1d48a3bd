/* The pooled level in each pixel row and slot of time, for a fixed number of slots.
 * Slot i starts at origin + i * step. Times are in seconds. */
#pragma once

#include "gst/view/rows.h"

typedef struct {
  gdouble from;
  gdouble to;
} SpecSpan;

typedef struct {
  SpecPlotAxis axis;
  guint channels;
  guint rows;
  guint capacity; /* it holds the slots from `first` to first + capacity - 1 */
  gint64 first;
  gdouble origin;
  gdouble step;
  SpecPooling pooling;
} SpecHistoryShape;

typedef struct {
  SpecHistoryShape shape;
  gint64 first_painted; /* the lowest slot painted since its reader set this to G_MAXINT64 */
  SpecLevel *levels;    /* a ring: [capacity][channels][rows] */
  SpecLevel *peaks;     /* [capacity]: each slot's loudest finite level */
  gdouble *weights;     /* [capacity]: the seconds of audio behind each slot */

  /* The mean power of the slot that was last added to. Levels are too coarse to collect the
   * thousands of small parts that one slot of a long stream gets. NULL unless pooling is mean. */
  gdouble *open_means; /* [channels][rows] */
  gint open_index;     /* in the ring, or -1 */
} SpecHistory;

/* Starts with what `old` holds, moved to the new shape, or empty where that is NULL. */
SpecHistory *spec_history_new (const SpecHistoryShape *shape, const SpecHistory *old);
void spec_history_free (SpecHistory *history);

gint64 spec_history_find_slot (const SpecHistoryShape *shape, gdouble time);
gdouble spec_history_get_time (const SpecHistoryShape *shape, gint64 slot);

/* [channels][rows] of a slot that the history holds. */
const SpecLevel *spec_history_get_column (const SpecHistory *history, gint64 slot);

/* Pools `column` into the first `channels`, in the slot at the middle of `span` and in every slot
 * whose own middle lies in it. Slots that the history does not hold are left out. `weight` is the
 * seconds of audio behind the column. */
void spec_history_paint (
    SpecHistory *history, SpecSpan span, const SpecLevel *column, guint channels, gdouble weight);

/* Forgets the slots before `first`, to hold as many later ones. Never goes back. */
void spec_history_scroll (SpecHistory *history, gint64 first);

/* Merges pairs of slots, to hold twice the time. Needs an even capacity and a `first` of 0. */
void spec_history_double_step (SpecHistory *history);

/* `slot` modulo `size`, never negative. */
static inline guint
spec_ring_index (gint64 slot, guint size)
{
  const gint64 index = slot % (gint64) size;
  return index < 0 ? index + size : index;
}
