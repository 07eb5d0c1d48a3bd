/* A stream's life, and the calls that any thread may make. */
#include "engine/run/stream-state.h"

SpecStream *
spec_stream_new (SpecConsumer consumer, const SpecStreamFuncs *funcs, gpointer data)
{
  SpecStream *self = g_new0 (SpecStream, 1);
  self->funcs = *funcs;
  self->data = data;
  self->executor = spec_executor_new ();
  spec_queue_init (&self->queue);
  if (consumer == SPEC_PRODUCER_CONSUMES) {
    self->queue.consume = (void (*) (gpointer)) spec_consumer_work;
    self->queue.consume_data = self;
  }
  return self;
}

void
spec_stream_free (SpecStream *self)
{
  self->funcs.note_gpu_failure = NULL;
  spec_stream_flush (self, FALSE);
  spec_stream_close (self);
  spec_queue_clear (&self->queue);
  spec_executor_free (self->executor);
  g_free (self);
}

gboolean
spec_stream_open (SpecStream *self, SpecPlan *plan, const SpecOptions *options,
    const SpecWorkload *workload, GError **error)
{
  g_return_val_if_fail (workload->use == SPEC_USE_STREAM, FALSE);
  if (!spec_executor_open (self->executor, plan, options, workload, error))
    return FALSE;
  spec_consumer_open (self);
  spec_producer_open (self);
  return TRUE;
}

void
spec_stream_close (SpecStream *self)
{
  spec_producer_close (self);
  spec_consumer_close (self);
  spec_executor_close (self->executor);
}

const SpecExecutor *
spec_stream_get_executor (const SpecStream *self)
{
  return self->executor;
}

gboolean
spec_stream_drain (SpecStream *self)
{
  return spec_queue_drain (&self->queue);
}

void
spec_stream_pull_lone_job (SpecStream *self)
{
  if (spec_queue_claim_lone_item (&self->queue))
    spec_consumer_work (self);
}

SpecWakeCause
spec_stream_pull (SpecStream *self)
{
  const SpecWakeCause cause = spec_queue_wait_for_work (&self->queue);
  if (cause == SPEC_WOKEN_BY_ITEM)
    spec_consumer_work (self);
  return cause;
}

void
spec_stream_set_deadline (SpecStream *self, gint64 deadline)
{
  spec_queue_set_deadline (&self->queue, deadline);
}

gboolean
spec_stream_is_empty (SpecStream *self)
{
  return !spec_queue_peek (&self->queue, 0);
}

void
spec_stream_set_flushing (SpecStream *self, gboolean flushing)
{
  spec_queue_set_flushing (&self->queue, flushing);
}

gboolean
spec_stream_is_flushing (SpecStream *self)
{
  return spec_queue_is_flushing (&self->queue);
}

void
spec_stream_flush (SpecStream *self, gboolean keeps_survivors)
{
  spec_consumer_flush (self);
  spec_queue_discard (&self->queue, keeps_survivors);
  spec_producer_forget_run (self);
  self->producer.row = (SpecTimedRow){0};
  if (self->executor->failure)
    spec_stream_close (self);
}
