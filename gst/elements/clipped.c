#include "gst/elements/clipped.h"

#include "gst/lib/internal.h"

#define NAME "spectrogram-clipped"

typedef struct {
  GstClockTime time;
  guint channels;
  gsize rows;
  gsize taken;
  guint64 counts[];
} Entry;

gboolean
spec_pad_peer_wants_clipped (GstPad *pad)
{
  g_autoptr (GstQuery) query =
      gst_query_new_custom (GST_QUERY_CUSTOM, gst_structure_new_empty (NAME));
  return gst_pad_peer_query (pad, query);
}

gboolean
spec_is_clipped_query (GstQuery *query)
{
  const GstStructure *fields = gst_query_get_structure (query);
  return GST_QUERY_TYPE (query) == GST_QUERY_CUSTOM && fields &&
      gst_structure_has_name (fields, NAME);
}

GstEvent *
spec_clipped_event_new (const SpecClipped *clipped, guint rows, GstClockTime time)
{
  GstStructure *fields = gst_structure_new (
      NAME, "channels", G_TYPE_UINT, clipped->channels, "time", G_TYPE_UINT64, time, NULL);
  if (clipped->counts) {
    g_autoptr (GstBuffer) counts =
        gst_buffer_new_memdup (clipped->counts, sizeof (guint64) * rows * clipped->channels);
    gst_structure_set (fields, "counts", GST_TYPE_BUFFER, counts, NULL);
  }
  return gst_event_new_custom (GST_EVENT_CUSTOM_DOWNSTREAM, fields);
}

gboolean
spec_is_clipped_event (GstEvent *event)
{
  return GST_EVENT_TYPE (event) == GST_EVENT_CUSTOM_DOWNSTREAM && gst_event_has_name (event, NAME);
}

void
spec_clipped_queue_add (SpecClippedQueue *self, GstEvent *event)
{
  const GstStructure *fields = gst_event_get_structure (event);
  g_autoptr (GstBuffer) counts = NULL;
  GstClockTime time = GST_CLOCK_TIME_NONE;
  gst_structure_get (
      fields, "channels", G_TYPE_UINT, &self->channels, "time", G_TYPE_UINT64, &time, NULL);
  gst_structure_get (fields, "counts", GST_TYPE_BUFFER, &counts, NULL);
  if (!counts || self->channels == 0)
    return;
  const gsize size = gst_buffer_get_size (counts);
  Entry *entry = g_malloc (sizeof *entry + size);
  *entry = (Entry){time, self->channels, size / sizeof (guint64) / self->channels, 0};
  gst_buffer_extract (counts, 0, entry->counts, size);
  g_queue_push_tail (&self->entries, entry);
}

gboolean
spec_clipped_queue_has_rest (SpecClippedQueue *self)
{
  const Entry *entry = g_queue_peek_head (&self->entries);
  return entry && !GST_CLOCK_TIME_IS_VALID (entry->time);
}

/* Adds the counts of the frames whose times are at most `last`. */
static void
take_until (SpecClippedQueue *self, SpecFramePeriod period, GstClockTime last, guint64 *sums)
{
  for (Entry *entry; (entry = g_queue_peek_head (&self->entries));) {
    for (; entry->taken < entry->rows; entry->taken++) {
      if (GST_CLOCK_TIME_IS_VALID (entry->time) &&
          spec_time_add (entry->time, spec_frame_period_times (period, entry->taken)) > last)
        return;
      for (guint channel = 0; channel < entry->channels; channel++)
        sums[channel] = spec_add_counts (
            sums[channel], entry->counts[entry->taken * entry->channels + channel]);
    }
    g_free (g_queue_pop_head (&self->entries));
  }
}

SpecClipped
spec_clipped_queue_take (
    SpecClippedQueue *self, SpecFramePeriod period, GstClockTime time, gsize rows, guint frames)
{
  guint channels = self->channels;
  if (self->entries.length == 0)
    return (SpecClipped){channels, NULL};
  for (const GList *link = self->entries.head; link; link = link->next)
    channels = MAX (channels, ((const Entry *) link->data)->channels);
  g_free (self->taken);
  self->taken = g_new0 (guint64, rows * channels);
  /* Timestamps are rounded, so a row reaches to the middle of its last frame. */
  const GstClockTime middle = spec_time_add (time, spec_frame_period_times (period, 1) / 2);
  for (gsize row = 0; row < rows; row++)
    take_until (self, period,
        spec_time_add (middle, spec_frame_period_times (period, (row + 1) * frames - 1)),
        self->taken + row * channels);
  return self->channels ? (SpecClipped){channels, self->taken} : (SpecClipped){0};
}

void
spec_clipped_queue_clear (SpecClippedQueue *self)
{
  g_queue_clear_full (&self->entries, g_free);
  g_free (self->taken);
  *self = (SpecClippedQueue){0};
}
