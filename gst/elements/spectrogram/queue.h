/* The one queue of jobs and events between the two pads, which keeps their order right.
 *
 * One producer adds items. Whoever has claimed the queue works them off: the source pad's task,
 * or the producer itself where that saves a change of thread. */
#pragma once

#include "gst/elements/spectrogram/audio.h"

#define SPEC_QUEUE_CAPACITY 64

typedef enum {
  SPEC_ITEM_JOB,
  SPEC_ITEM_RUN_END,
  SPEC_ITEM_EVENT,
} SpecItemKind;

typedef struct {
  SpecItemKind kind;
  GstEvent *event;
  SpecJob job;
  SpecAudio *audio; /* what the job reads in place, or NULL */
  GstClockTime start;
  GstClockTime end;
} SpecItem;

typedef struct {
  GMutex lock;
  GCond wake_task;
  GCond wake_producer;
  SpecItem items[SPEC_QUEUE_CAPACITY];
  guint64 added; /* ever; so an item's ticket is this count just after it was added */
  guint64 removed;
  gint64 deadline; /* in monotonic time, or 0 */
  guint waiting_producers;
  gboolean claimed;
  gboolean flushing;
} SpecQueue;

typedef enum {
  SPEC_WOKEN_BY_ITEM, /* the queue is claimed */
  SPEC_WOKEN_BY_DEADLINE,
  SPEC_WOKEN_BY_FLUSH,
} SpecWakeCause;

/* A new queue is flushing. */
void spec_queue_init (SpecQueue *self);
void spec_queue_clear (SpecQueue *self);

/* While flushing, every wait ends and fails. */
void spec_queue_set_flushing (SpecQueue *self, gboolean flushing);
gboolean spec_queue_is_flushing (SpecQueue *self);

/* Empties a queue that nobody works on, but for sticky events that a flush does not undo. */
void spec_queue_discard (SpecQueue *self, gboolean keep_sticky);

/* Takes the item's references, waits for room, and returns its ticket, or 0 when flushing. After
 * adding `quietly`, the producer must call spec_queue_claim_lone_item (). */
guint64 spec_queue_add (SpecQueue *self, SpecItem *item, gboolean quietly);

/* Claims the queue if it holds one item and is not being worked on. If not, leaves it to the task.
 */
gboolean spec_queue_claim_lone_item (SpecQueue *self);

gboolean spec_queue_wait_for_removal (SpecQueue *self, guint64 ticket);

/* Waits until every item has gone downstream. */
gboolean spec_queue_drain (SpecQueue *self);

/* A deadline wakes the task once, and only when the queue is empty. 0 is none. */
void spec_queue_set_deadline (SpecQueue *self, gint64 deadline);

SpecWakeCause spec_queue_wait_for_work (SpecQueue *self);

/* The item that has `index` others before it, or NULL. It stays valid while the claim lasts. */
const SpecItem *spec_queue_peek (SpecQueue *self, guint index);

void spec_queue_remove_oldest (SpecQueue *self);
void spec_queue_unclaim (SpecQueue *self);
