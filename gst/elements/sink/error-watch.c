#include "gst/elements/sink/error-watch.h"

/* The signal handler holds a reference, since it may still run when the watch is stopped. */
struct SpecErrorWatch {
  GWeakRef sink;
  GstBus *bus;
  gulong handler;

  GMutex lock; /* guards the rest */
  char *first_error;
  gboolean upstream_failed;
};

/* What feeds `pad`: an element, or the ghost pad of a bin that `pad` is inside. */
static GstObject *
get_feeder (GstPad *pad)
{
  g_autoptr (GstPad) peer = gst_pad_get_peer (pad);
  return peer ? gst_object_get_parent (GST_OBJECT (peer)) : NULL;
}

static gboolean
add_feeder (GstElement *element, GstPad *pad, gpointer found)
{
  GstObject *feeder = get_feeder (pad);
  if (feeder && g_ptr_array_find (found, feeder, NULL))
    gst_object_unref (feeder);
  else if (feeder)
    g_ptr_array_add (found, feeder);
  return TRUE;
}

/* A bin that feeds the sink counts with everything in it. */
static gboolean
is_upstream (GstObject *culprit, GstElement *sink)
{
  g_autoptr (GPtrArray) found = g_ptr_array_new_with_free_func (gst_object_unref);
  gst_element_foreach_sink_pad (sink, add_feeder, found);
  for (guint i = 0; i < found->len; i++) {
    GstObject *feeder = found->pdata[i];
    if (gst_object_has_as_ancestor (culprit, feeder))
      return TRUE;
    if (GST_IS_PAD (feeder))
      add_feeder (NULL, GST_PAD (feeder), found);
    else if (GST_IS_ELEMENT (feeder))
      gst_element_foreach_sink_pad (GST_ELEMENT (feeder), add_feeder, found);
  }
  return FALSE;
}

/* Runs on the thread that posts the error, and so before that thread can send EOS. */
static void
on_error (GstBus *bus, GstMessage *message, gpointer data)
{
  SpecErrorWatch *watch = data;
  g_autoptr (GstElement) sink = g_weak_ref_get (&watch->sink);
  g_autoptr (GError) error = NULL;
  gst_message_parse_error (message, &error, NULL);
  const gboolean upstream = sink && message->src && is_upstream (message->src, sink);

  g_mutex_lock (&watch->lock);
  if (!watch->first_error && error)
    watch->first_error = g_strdup (error->message);
  watch->upstream_failed |= upstream;
  g_mutex_unlock (&watch->lock);
}

static void
clear_watch (gpointer data)
{
  SpecErrorWatch *watch = data;
  g_weak_ref_clear (&watch->sink);
  g_mutex_clear (&watch->lock);
  g_free (watch->first_error);
}

static void
release_watch (gpointer watch, GClosure *closure)
{
  g_atomic_rc_box_release_full (watch, clear_watch);
}

SpecErrorWatch *
spec_error_watch_start (GstElement *sink)
{
  SpecErrorWatch *watch = g_atomic_rc_box_new0 (SpecErrorWatch);
  g_weak_ref_init (&watch->sink, sink);
  g_mutex_init (&watch->lock);

  g_autoptr (GstObject) outermost = gst_object_ref (sink);
  for (GstObject *parent; (parent = gst_object_get_parent (outermost)); outermost = parent)
    gst_object_unref (outermost);
  watch->bus = gst_element_get_bus (GST_ELEMENT (outermost));
  if (watch->bus) {
    gst_bus_enable_sync_message_emission (watch->bus);
    watch->handler = g_signal_connect_data (watch->bus, "sync-message::error",
        G_CALLBACK (on_error), g_atomic_rc_box_acquire (watch), release_watch, 0);
  }
  return watch;
}

void
spec_error_watch_stop (SpecErrorWatch *watch)
{
  if (watch->bus) {
    g_signal_handler_disconnect (watch->bus, watch->handler);
    gst_bus_disable_sync_message_emission (watch->bus);
    gst_object_unref (watch->bus);
  }
  release_watch (watch, NULL);
}

char *
spec_error_watch_dup_first_error (SpecErrorWatch *watch)
{
  g_mutex_lock (&watch->lock);
  char *text = g_strdup (watch->first_error);
  g_mutex_unlock (&watch->lock);
  return text;
}

gboolean
spec_error_watch_saw_upstream_error (SpecErrorWatch *watch)
{
  g_mutex_lock (&watch->lock);
  const gboolean failed = watch->upstream_failed;
  g_mutex_unlock (&watch->lock);
  return failed;
}
