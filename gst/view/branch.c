#include "gst/view/branch.h"

#include <gst/base/gstbasesink.h>
#include <gst/video/gstvideoencoder.h>

GST_DEBUG_CATEGORY_EXTERN (spec_view_debug);
#define GST_CAT_DEFAULT spec_view_debug

/* Ends the walk in a pipeline with a loop. */
#define MAX_STEPS 100

/* Returns the first pad on the far side of the element that `pad` is linked to, or NULL. Bins are
 * entered and left. `element` gets that element, or NULL. */
static GstPad *
step_over (GstPad *pad, GstElement **element)
{
  g_autoptr (GstPad) peer = gst_pad_get_peer (pad);
  *element = peer ? gst_pad_get_parent_element (peer) : NULL;
  GstIterator *links = peer ? gst_pad_iterate_internal_links (peer) : NULL;
  if (!links)
    return NULL;
  g_auto (GValue) link = G_VALUE_INIT;
  const gboolean found = gst_iterator_next (links, &link) == GST_ITERATOR_OK;
  gst_iterator_free (links);
  return found ? g_value_dup_object (&link) : NULL;
}

typedef gboolean (*Test) (GstElement *element);

/* Returns the first element that passes, on the way from `start`, or NULL. */
static GstElement *
find_along (GstPad *start, Test passes)
{
  g_autoptr (GstPad) pad = gst_object_ref (start);
  for (guint step = 0; pad && step < MAX_STEPS; step++) {
    g_autoptr (GstElement) element = NULL;
    g_autoptr (GstPad) before = pad;
    pad = step_over (before, &element);
    if (element && passes (element))
      return g_steal_pointer (&element);
  }
  return NULL;
}

static gboolean
is_fork (GstElement *element)
{
  GST_OBJECT_LOCK (element);
  const gboolean forks = element->numsrcpads > 1;
  GST_OBJECT_UNLOCK (element);
  return forks;
}

static gboolean
is_video_encoder (GstElement *element)
{
  return GST_IS_VIDEO_ENCODER (element);
}

static gboolean
is_sink (GstElement *element)
{
  return GST_IS_BASE_SINK (element);
}

void
spec_branch_excuse_sink_from_preroll (GstPad *sinkpad, GstPad *srcpad)
{
  g_autoptr (GstElement) fork = find_along (sinkpad, is_fork);
  g_autoptr (GstElement) encoder = find_along (srcpad, is_video_encoder);
  g_autoptr (GstElement) sink = find_along (srcpad, is_sink);
  if (!fork || !encoder || !sink)
    return;
  GST_INFO_OBJECT (srcpad, "setting async=false on %s, which lies behind %s and %s",
      GST_OBJECT_NAME (sink), GST_OBJECT_NAME (fork), GST_OBJECT_NAME (encoder));
  gst_base_sink_set_async_enabled (GST_BASE_SINK (sink), FALSE);
}
