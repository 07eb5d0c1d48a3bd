/* How the counts of clipped samples travel from gpuspectrogram to spectrogramsink.
 *
 * Counting takes a pass over the samples, so it is done only if an element downstream answers a
 * query. An event with the frames' counts and times then precedes each buffer. Unlike a meta, it
 * passes spectrogramclip, and the sink finds the row or the clip for each count by its time. */
#pragma once

#include <gst/gst.h>

#include "engine/plan/rows.h"

gboolean spec_pad_peer_wants_clipped (GstPad *pad);
gboolean spec_is_clipped_query (GstQuery *query);

/* `time` is the first row's timestamp, or GST_CLOCK_TIME_NONE for samples after a run's rows. */
GstEvent *spec_clipped_event_new (const SpecClipped *clipped, guint rows, GstClockTime time);
gboolean spec_is_clipped_event (GstEvent *event);

/* The counts that wait for their rows. It starts from all zeros. */
typedef struct {
  GQueue entries;
  guint channels; /* of the latest event */
  guint64 *taken;
} SpecClippedQueue;

void spec_clipped_queue_add (SpecClippedQueue *self, GstEvent *event);

/* Whether the oldest counts are those after a run's rows. */
gboolean spec_clipped_queue_has_rest (SpecClippedQueue *self);

/* Takes the counts of so many rows, each of which stands for `frames` frames, from `time` on.
 * With GST_CLOCK_TIME_NONE, the first row takes all. They are lent until the next call. */
SpecClipped spec_clipped_queue_take (
    SpecClippedQueue *self, SpecFramePeriod period, GstClockTime time, gsize rows, guint frames);

void spec_clipped_queue_clear (SpecClippedQueue *self);
