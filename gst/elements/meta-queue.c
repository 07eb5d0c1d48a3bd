#include "gst/elements/meta-queue.h"

#include <gst/audio/audio.h>

#include "gst/lib/internal.h"

/* The metas of so many buffers may wait, which keeps memory bounded during a long average. An
 * output needs only one reference timestamp of a kind, so those must not take all the room. */
#define MOST_CARRIERS 4096
#define MOST_CARRIERS_FOR_REFERENCES 256

#define LOCK_FOR_SCOPE(self) g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&(self)->lock)

/* A carrier is an empty buffer with an input's metas and time. Its offset counts its segment. */

static gboolean
describes_contents (const GstMeta *meta)
{
  static const char *const tags[] = {GST_META_TAG_AUDIO_STR, GST_META_TAG_AUDIO_CHANNELS_STR,
      GST_META_TAG_AUDIO_RATE_STR, GST_META_TAG_MEMORY_STR, "memory-reference", NULL};
  for (const char *const *tag = gst_meta_api_type_get_tags (meta->info->api); tag && *tag; tag++)
    if (g_strv_contains (tags, *tag))
      return TRUE;
  return meta->info->api == GST_PARENT_BUFFER_META_API_TYPE ||
      meta->info->api == GST_AUDIO_LEVEL_META_API_TYPE || spec_meta_is_ours (meta);
}

static gboolean
is_reference (const GstMeta *meta)
{
  return meta->info->api == GST_REFERENCE_TIMESTAMP_META_API_TYPE;
}

static void
copy_meta (GstBuffer *to, GstMeta *meta, GstBuffer *from)
{
  GstMetaTransformCopy whole = {.size = -1};
  meta->info->transform_func (to, meta, from, _gst_meta_transform_copy, &whole);
}

void
spec_meta_queue_add (SpecMetaQueue *self, GstBuffer *input, GstClockTime time)
{
  g_autoptr (GstBuffer) carrier = NULL;
  guint room = MOST_CARRIERS_FOR_REFERENCES;
  gpointer state = NULL;
  for (GstMeta *meta; (meta = gst_buffer_iterate_meta (input, &state));) {
    if (!meta->info->transform_func || describes_contents (meta))
      continue;
    if (!carrier)
      carrier = gst_buffer_new ();
    if (!is_reference (meta))
      room = MOST_CARRIERS;
    copy_meta (carrier, meta, input);
  }
  if (!carrier)
    return;

  LOCK_FOR_SCOPE (self);
  GST_BUFFER_PTS (carrier) = time;
  GST_BUFFER_OFFSET (carrier) = self->segments_in;
  if (self->carriers.length < room)
    g_queue_push_tail (&self->carriers, g_steal_pointer (&carrier));
}

static GstBuffer *
pop_before (SpecMetaQueue *self, GstClockTime end)
{
  LOCK_FOR_SCOPE (self);
  GstBuffer *carrier = g_queue_peek_head (&self->carriers);
  if (carrier && GST_BUFFER_OFFSET (carrier) < self->segments_out)
    GST_BUFFER_PTS (carrier) = GST_CLOCK_TIME_NONE;
  const gboolean is_due = carrier && GST_BUFFER_OFFSET (carrier) <= self->segments_out &&
      (!GST_BUFFER_PTS_IS_VALID (carrier) || GST_BUFFER_PTS (carrier) < end);
  return is_due ? g_queue_pop_head (&self->carriers) : NULL;
}

static void
move_reference (GstBuffer *output, const GstReferenceTimestampMeta *meta, GstClockTime time)
{
  const GstClockTime later = spec_time_add (meta->timestamp, GST_BUFFER_PTS (output));
  if (GST_BUFFER_PTS_IS_VALID (output) && later >= time &&
      !gst_buffer_get_reference_timestamp_meta (output, meta->reference))
    gst_buffer_add_reference_timestamp_meta (
        output, meta->reference, later - time, GST_CLOCK_TIME_NONE);
}

void
spec_meta_queue_attach (SpecMetaQueue *self, GstBuffer *output, GstClockTime end)
{
  for (GstBuffer *carrier; (carrier = pop_before (self, end)); gst_buffer_unref (carrier)) {
    gpointer state = NULL;
    for (GstMeta *meta; (meta = gst_buffer_iterate_meta (carrier, &state));)
      if (is_reference (meta))
        move_reference (output, (GstReferenceTimestampMeta *) meta, GST_BUFFER_PTS (carrier));
      else
        copy_meta (output, meta, carrier);
  }
}

void
spec_meta_queue_start_input_segment (SpecMetaQueue *self)
{
  LOCK_FOR_SCOPE (self);
  self->segments_in++;
}

void
spec_meta_queue_start_output_segment (SpecMetaQueue *self)
{
  LOCK_FOR_SCOPE (self);
  self->segments_out++;
}

void
spec_meta_queue_empty (SpecMetaQueue *self)
{
  g_mutex_lock (&self->lock);
  GQueue carriers = self->carriers;
  g_queue_init (&self->carriers);
  self->segments_in = self->segments_out = 0;
  g_mutex_unlock (&self->lock);
  g_queue_clear_full (&carriers, (GDestroyNotify) gst_mini_object_unref);
}

void
spec_meta_queue_clear (SpecMetaQueue *self)
{
  spec_meta_queue_empty (self);
  g_mutex_clear (&self->lock);
}
