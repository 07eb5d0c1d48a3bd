#include "engine/run/queue.h"

#define AT_ONCE 0
#define LOCK_FOR_SCOPE(self) g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&(self)->lock)

void
spec_queue_init (SpecQueue *self)
{
  *self = (SpecQueue){0};
  g_mutex_init (&self->lock);
  g_cond_init (&self->wake_consumer);
  g_cond_init (&self->wake_producer);
}

void
spec_queue_clear (SpecQueue *self)
{
  spec_queue_discard (self, FALSE);
  g_cond_clear (&self->wake_producer);
  g_cond_clear (&self->wake_consumer);
  g_mutex_clear (&self->lock);
}

static SpecItem *
get_item (SpecQueue *self, guint64 position)
{
  return &self->items[position % SPEC_QUEUE_CAPACITY];
}

static void
clear_item (SpecItem *item)
{
  if (item->data)
    item->free_data (item->data);
}

static void
wake_consumer_by (SpecQueue *self, gint64 time)
{
  if (time < self->sleeps_until)
    g_cond_signal (&self->wake_consumer);
}

void
spec_queue_set_flushing (SpecQueue *self, gboolean flushing)
{
  LOCK_FOR_SCOPE (self);
  self->flushing = flushing;
  g_cond_signal (&self->wake_consumer);
  g_cond_signal (&self->wake_producer);
}

gboolean
spec_queue_is_flushing (SpecQueue *self)
{
  LOCK_FOR_SCOPE (self);
  return self->flushing;
}

void
spec_queue_discard (SpecQueue *self, gboolean keeps_survivors)
{
  SpecItem dropped[SPEC_QUEUE_CAPACITY];
  guint count = 0;
  g_mutex_lock (&self->lock);
  for (const guint64 end = self->added; self->removed < end; self->removed++) {
    const SpecItem item = *get_item (self, self->removed);
    if (keeps_survivors && item.survives_flush)
      *get_item (self, self->added++) = item;
    else
      dropped[count++] = item;
  }
  self->deadline = self->alarm = 0;
  g_mutex_unlock (&self->lock);

  for (guint i = 0; i < count; i++)
    clear_item (&dropped[i]);
}

/* The consumer may not know yet of an item that was added quietly. */
static void
wait_for_consumer (SpecQueue *self, guint64 ticket)
{
  if (self->consume) {
    self->claimed = TRUE;
    g_mutex_unlock (&self->lock);
    self->consume (self->consume_data);
    g_mutex_lock (&self->lock);
    return;
  }
  wake_consumer_by (self, AT_ONCE);
  self->awaited_ticket = ticket;
  self->waiting_producers++;
  g_cond_wait (&self->wake_producer, &self->lock);
  self->waiting_producers--;
}

guint64
spec_queue_add (SpecQueue *self, SpecItem *item, gboolean quietly)
{
  g_mutex_lock (&self->lock);
  while (!self->flushing && self->added - self->removed == SPEC_QUEUE_CAPACITY)
    wait_for_consumer (self, self->added - SPEC_QUEUE_CAPACITY / 2);

  /* A marker that survives flushes is taken even during one, since it will not come again. */
  const gboolean taken = !self->flushing ||
      (item->survives_flush && self->added - self->removed < SPEC_QUEUE_CAPACITY);
  if (taken)
    *get_item (self, self->added++) = *item;
  const guint64 ticket = self->flushing ? 0 : self->added;
  const gboolean wake = self->sleeps_until != 0 && (!quietly || self->added - self->removed > 1);
  g_mutex_unlock (&self->lock);

  if (!taken)
    clear_item (item);
  else if (wake)
    g_cond_signal (&self->wake_consumer);
  return ticket;
}

gboolean
spec_queue_claim_lone_item (SpecQueue *self)
{
  LOCK_FOR_SCOPE (self);
  if (self->flushing || self->claimed || self->added == self->removed)
    return FALSE;
  self->claimed = self->added - self->removed == 1;
  if (!self->claimed)
    wake_consumer_by (self, AT_ONCE);
  return self->claimed;
}

gboolean
spec_queue_wait_for_removal (SpecQueue *self, guint64 ticket)
{
  LOCK_FOR_SCOPE (self);
  while (!self->flushing && self->removed < ticket)
    wait_for_consumer (self, ticket);
  return !self->flushing;
}

gboolean
spec_queue_drain (SpecQueue *self)
{
  LOCK_FOR_SCOPE (self);
  while (!self->flushing && (self->claimed || self->removed < self->added))
    wait_for_consumer (self, self->added);
  return !self->flushing;
}

void
spec_queue_set_deadline (SpecQueue *self, gint64 deadline)
{
  LOCK_FOR_SCOPE (self);
  if (deadline != 0)
    wake_consumer_by (self, deadline);
  self->deadline = deadline;
}

void
spec_queue_set_alarm (SpecQueue *self, gint64 alarm)
{
  LOCK_FOR_SCOPE (self);
  self->alarm = alarm;
  if (alarm != 0)
    wake_consumer_by (self, alarm);
}

SpecWakeCause
spec_queue_wait_for_work (SpecQueue *self)
{
  LOCK_FOR_SCOPE (self);
  while (!self->flushing) {
    if (!self->claimed && self->removed < self->added) {
      self->claimed = TRUE;
      return SPEC_WOKEN_BY_ITEM;
    }
    const gboolean is_alarm =
        self->claimed || self->deadline == 0 || (self->alarm != 0 && self->alarm < self->deadline);
    gint64 *time = is_alarm ? &self->alarm : &self->deadline;
    if (*time != 0 && g_get_monotonic_time () >= *time) {
      *time = 0;
      return is_alarm ? SPEC_WOKEN_BY_ALARM : SPEC_WOKEN_BY_DEADLINE;
    }
    self->sleeps_until = *time ? *time : G_MAXINT64;
    if (*time == 0)
      g_cond_wait (&self->wake_consumer, &self->lock);
    else
      g_cond_wait_until (&self->wake_consumer, &self->lock, *time);
    self->sleeps_until = 0;
  }
  return SPEC_WOKEN_BY_FLUSH;
}

const SpecItem *
spec_queue_peek (SpecQueue *self, guint index)
{
  LOCK_FOR_SCOPE (self);
  return self->removed + index < self->added ? get_item (self, self->removed + index) : NULL;
}

void
spec_queue_remove_oldest (SpecQueue *self)
{
  g_mutex_lock (&self->lock);
  SpecItem item = *get_item (self, self->removed++);
  const gboolean wake = self->waiting_producers > 0 && self->removed >= self->awaited_ticket;
  g_mutex_unlock (&self->lock);

  if (wake)
    g_cond_signal (&self->wake_producer);
  clear_item (&item);
}

void
spec_queue_unclaim (SpecQueue *self)
{
  LOCK_FOR_SCOPE (self);
  self->claimed = FALSE;
  if (self->removed == self->added && self->waiting_producers > 0)
    g_cond_signal (&self->wake_producer);
  if (self->removed < self->added)
    wake_consumer_by (self, AT_ONCE);
  else if (self->deadline != 0)
    wake_consumer_by (self, self->deadline);
}
