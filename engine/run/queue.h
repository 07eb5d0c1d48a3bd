/* The queue between a stream's producer and its consumer. Jobs, markers and the ends of runs and of
 * intervals pass through it in order. Its lock guards its fields, and nothing is called while that
 * is held.
 *
 * One thread at a time has claimed the queue, and works off its oldest item. That is the consumer's
 * thread, or the producer's where that saves a change of thread. */
#pragma once

#include "engine/backend/job.h"
#include "engine/run/clock.h"

#define SPEC_QUEUE_CAPACITY 64

typedef enum {
  SPEC_ITEM_JOB,
  SPEC_ITEM_RUN_END,
  SPEC_ITEM_INTERVAL_END, /* the jobs since the last one make a row of average-time */
  SPEC_ITEM_MARKER,
} SpecItemKind;

typedef struct {
  SpecItemKind kind;

  /* A marker, or the owner of the samples that a job reads in place. It may be NULL. */
  gpointer data;
  GDestroyNotify free_data;
  gboolean survives_flush;

  SpecSegment segment;
  gboolean partial;
  gboolean is_on_device; /* the samples are */
  SpecFrameTimes times;  /* of a job's frames, or of an interval */
  gboolean follows_gap;  /* the interval before this one gave no row */

  /* For the count of clipped samples. A row takes none from outside this range, which counts all
   * the samples that were ever pushed. Without average-time, it starts where the run does. */
  SpecSampleRange audio;
  gboolean is_counted;
} SpecItem;

typedef struct {
  GMutex lock;
  GCond wake_consumer;
  GCond wake_producer;
  SpecItem items[SPEC_QUEUE_CAPACITY];
  guint64 added; /* ever; so an item's ticket is this count just after it was added */
  guint64 removed;
  gint64 deadline; /* in monotonic time, or 0 */
  gint64 alarm;    /* likewise */

  /* A signal is a system call even if nobody waits, so the queue knows who does. The consumer wakes
   * by itself at `sleeps_until`, which is 0 while it is awake. */
  gint64 sleeps_until;
  guint waiting_producers;
  guint64 awaited_ticket; /* the producer sleeps on until this item is removed */
  gboolean claimed;
  gboolean flushing;

  /* If no thread consumes, the producer calls this in place of waiting. It has claimed the queue.
   */
  void (*consume) (gpointer data);
  gpointer consume_data;
} SpecQueue;

typedef enum {
  SPEC_WOKEN_BY_ITEM,
  SPEC_WOKEN_BY_DEADLINE,
  SPEC_WOKEN_BY_ALARM,
  SPEC_WOKEN_BY_FLUSH,
} SpecWakeCause;

void spec_queue_init (SpecQueue *self);
void spec_queue_clear (SpecQueue *self);

/* While flushing, every wait ends and fails. */
void spec_queue_set_flushing (SpecQueue *self, gboolean flushing);
gboolean spec_queue_is_flushing (SpecQueue *self);

/* Empties a queue that nobody works on. With `keeps_survivors`, items that survive a flush stay. */
void spec_queue_discard (SpecQueue *self, gboolean keeps_survivors);

/* Takes the item's data, waits for room, and returns the item's ticket, or 0 when flushing. After
 * adding `quietly`, the producer must call spec_queue_claim_lone_item (). */
guint64 spec_queue_add (SpecQueue *self, SpecItem *item, gboolean quietly);

/* Claims the queue if it holds one item and is unclaimed. Otherwise the consumer does the work. */
gboolean spec_queue_claim_lone_item (SpecQueue *self);

gboolean spec_queue_wait_for_removal (SpecQueue *self, guint64 ticket);

/* Waits until every item has been worked off. */
gboolean spec_queue_drain (SpecQueue *self);

/* A deadline wakes the consumer once, and only when the queue is empty. 0 is none. */
void spec_queue_set_deadline (SpecQueue *self, gint64 deadline);

/* An alarm is a second such time, which does not wait for a claim to end. */
void spec_queue_set_alarm (SpecQueue *self, gint64 alarm);

/* After SPEC_WOKEN_BY_ITEM, the caller has claimed the queue. */
SpecWakeCause spec_queue_wait_for_work (SpecQueue *self);

/* The item that has `index` others before it, or NULL. It stays valid while the claim lasts. */
const SpecItem *spec_queue_peek (SpecQueue *self, guint index);

void spec_queue_remove_oldest (SpecQueue *self);
void spec_queue_unclaim (SpecQueue *self);
