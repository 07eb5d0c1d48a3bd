#include "gst/elements/source/own-threads.h"

typedef struct {
  GstTaskPoolFunction func;
  gpointer data;
} Work;

static gpointer
do_work (gpointer data)
{
  g_autofree Work *work = data;
  work->func (work->data);
  return NULL;
}

/* A task waits for its function to return, so it needs no handle to join. */
static gpointer
push (GstTaskPool *pool, GstTaskPoolFunction func, gpointer data, GError **error)
{
  Work *work = g_memdup2 (&(Work){func, data}, sizeof (Work));
  GThread *thread = g_thread_try_new ("decoder", do_work, work, error);
  if (thread)
    g_thread_unref (thread);
  else
    g_free (work);
  return NULL;
}

static void
init_class (gpointer klass, gpointer unused)
{
  GST_TASK_POOL_CLASS (klass)->push = push;
}

/* The plugin, the command and the Python package each hold a copy of this file, and may share a
 * process. So each copy names its type after its own address. */
static gpointer
register_type (gpointer unused)
{
  g_autofree char *name = g_strdup_printf ("SpecOwnThreads%p", (void *) register_type);
  return GSIZE_TO_POINTER (g_type_register_static_simple (GST_TYPE_TASK_POOL, name,
      sizeof (GstTaskPoolClass), init_class, sizeof (GstTaskPool), NULL, 0));
}

void
spec_give_task_own_thread (GstMessage *message)
{
  if (GST_MESSAGE_TYPE (message) != GST_MESSAGE_STREAM_STATUS)
    return;
  GstStreamStatusType status;
  gst_message_parse_stream_status (message, &status, NULL);
  const GValue *task = gst_message_get_stream_status_object (message);
  if (status != GST_STREAM_STATUS_TYPE_CREATE || !task || !G_VALUE_HOLDS (task, GST_TYPE_TASK))
    return;

  static GOnce once = G_ONCE_INIT;
  const GType type = GPOINTER_TO_SIZE (g_once (&once, register_type, NULL));
  g_autoptr (GstTaskPool) pool = gst_object_ref_sink (g_object_new (type, NULL));
  gst_task_set_pool (g_value_get_object (task), pool);
}
