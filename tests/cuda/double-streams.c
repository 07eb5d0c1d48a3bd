/* Streams and events. Work runs as late as CUDA's rules allow, so a missing wait shows. */
#include "tests/cuda/double-parts.h"

typedef struct {
  void (*work) (void *);
  void *data;
} Operation;

struct SpecCudaStream {
  GQueue pending;
  guint64 queued;
  guint64 started;
  guint queries;
};

/* The point in a stream at which it was last recorded. */
struct SpecCudaEvent {
  SpecCudaStream *stream;
  guint64 position;
};

static GList *streams;
static SpecCudaStream default_stream;

static SpecCudaStream *
resolve (SpecCudaStream *stream)
{
  if (stream == SPEC_LEGACY_STREAM)
    return &default_stream;
  g_assert_true (!stream || g_list_find (streams, stream));
  return stream ? stream : &default_stream;
}

static void
run_until (SpecCudaStream *stream, guint64 position)
{
  while (stream->started < position && !g_queue_is_empty (&stream->pending)) {
    g_autofree Operation *operation = g_queue_pop_head (&stream->pending);
    stream->started++;
    operation->work (operation->data);
    g_free (operation->data);
  }
}

void
spec_double_enqueue (SpecCudaStream *stream, void (*work) (void *), const void *data, gsize size)
{
  g_autoptr (GRecMutexLocker) locker = g_rec_mutex_locker_new (&spec_double_lock);
  const Operation operation = {work, g_memdup2 (data, size)};
  stream = resolve (stream);
  g_queue_push_tail (&stream->pending, g_memdup2 (&operation, sizeof operation));
  stream->queued++;
}

void
spec_double_finish_all (void)
{
  for (GList *item = streams; item; item = item->next)
    run_until (item->data, G_MAXUINT64);
}

static SpecStatus
stream_new (SpecCudaStream **stream)
{
  g_autoptr (GRecMutexLocker) locker = g_rec_mutex_locker_new (&spec_double_lock);
  *stream = g_new0 (SpecCudaStream, 1);
  streams = g_list_prepend (streams, *stream);
  spec_double_counts.handles++;
  return SPEC_STATUS_OK;
}

static SpecStatus
stream_sync (SpecCudaStream *stream)
{
  g_autoptr (GRecMutexLocker) locker = g_rec_mutex_locker_new (&spec_double_lock);
  run_until (resolve (stream), G_MAXUINT64);
  return SPEC_STATUS_OK;
}

static void
stream_free (SpecCudaStream *stream)
{
  g_autoptr (GRecMutexLocker) locker = g_rec_mutex_locker_new (&spec_double_lock);
  stream_sync (stream);
  streams = g_list_remove (streams, stream);
  spec_double_counts.handles--;
  g_free (stream);
}

/* Every other job is slow, which sends the caller from spinning to sleeping. */
static SpecStatus
stream_query (SpecCudaStream *stream)
{
  g_rec_mutex_lock (&spec_double_lock);
  const gboolean is_slow = resolve (stream)->queries++ % 2;
  g_rec_mutex_unlock (&spec_double_lock);
  if (!is_slow)
    return stream_sync (stream);
  g_usleep (200);
  return SPEC_STATUS_NOT_READY;
}

static void
reach_event (void *data)
{
  const SpecCudaEvent *event = data;
  if (g_list_find (streams, event->stream))
    run_until (event->stream, event->position);
}

static SpecStatus
stream_wait (SpecCudaStream *stream, SpecCudaEvent *event)
{
  spec_double_enqueue (stream, reach_event, event, sizeof *event);
  return SPEC_STATUS_OK;
}

static gboolean
stream_is_capturing (SpecCudaStream *stream)
{
  return spec_double_machine.is_capturing;
}

static SpecStatus
event_new (gboolean sleeps, SpecCudaEvent **event)
{
  g_autoptr (GRecMutexLocker) locker = g_rec_mutex_locker_new (&spec_double_lock);
  *event = g_new0 (SpecCudaEvent, 1);
  spec_double_counts.handles++;
  return SPEC_STATUS_OK;
}

static void
event_free (SpecCudaEvent *event)
{
  g_autoptr (GRecMutexLocker) locker = g_rec_mutex_locker_new (&spec_double_lock);
  spec_double_counts.handles--;
  g_free (event);
}

static SpecStatus
event_record (SpecCudaEvent *event, SpecCudaStream *stream)
{
  g_autoptr (GRecMutexLocker) locker = g_rec_mutex_locker_new (&spec_double_lock);
  *event = (SpecCudaEvent){stream, resolve (stream)->queued};
  return SPEC_STATUS_OK;
}

static SpecStatus
event_sync (SpecCudaEvent *event)
{
  g_autoptr (GRecMutexLocker) locker = g_rec_mutex_locker_new (&spec_double_lock);
  reach_event (event);
  return SPEC_STATUS_OK;
}

void
spec_double_add_streams (SpecCudaApi *api)
{
  api->stream_new = stream_new;
  api->stream_free = stream_free;
  api->stream_query = stream_query;
  api->stream_sync = stream_sync;
  api->stream_wait = stream_wait;
  api->stream_is_capturing = stream_is_capturing;
  api->event_new = event_new;
  api->event_free = event_free;
  api->event_record = event_record;
  api->event_sync = event_sync;
}
