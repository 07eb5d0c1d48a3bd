/* What the elements of both plugins share, and applications do not see. Not installed. */
#pragma once

#include "engine/plan/description.h"
#include "gst/lib/gpuspectrogram.h"

#define SPEC_UTC_REFERENCE "timestamp/x-unix"

SpecFrameDescription spec_info_describe_frames (const GpuSpectrogramInfo *info);

static inline gboolean
spec_info_is_complex (const GpuSpectrogramInfo *info)
{
  return spec_output_is_complex ((SpecOutput) info->output);
}

/* These attach the metas that gpu_spectrogram_buffer_get_utc () and its neighbours read. */

/* `utc` counts nanoseconds from 1970. The buffer must be writable. */
void spec_buffer_add_utc (GstBuffer *buffer, GstClockTime utc);

/* `audio_time` is the nanoseconds of audio behind the buffer's one row. */
void spec_buffer_add_audio_time (GstBuffer *buffer, GstClockTime audio_time);

/* The buffer's first `frames` frames hold audio, and the rest is padding. */
void spec_buffer_add_audio_frames (GstBuffer *buffer, guint64 frames);

/* Frames do not show exactly how long their audio was, which the inverse must know. So complex
 * spectra tell a run's length, in samples at the analysis rate, in two ways. An event follows every
 * run, even if its last frame has left before its end was known. The buffers that are made after
 * that have a meta too, which unlike the event passes from an appsink to an appsrc.
 * The two getters give -1 where no length is told. */
#define SPEC_RUN_END_EVENT "spectrogram-run-end"
#define SPEC_MOST_RUN_LENGTH (G_GUINT64_CONSTANT (1) << 60)

void spec_buffer_add_run_length (GstBuffer *buffer, gint64 length);
gint64 spec_buffer_get_run_length (GstBuffer *buffer);

static inline GstEvent *
spec_run_end_event_new (guint64 length)
{
  return gst_event_new_custom (GST_EVENT_CUSTOM_DOWNSTREAM,
      gst_structure_new (SPEC_RUN_END_EVENT, "length", G_TYPE_UINT64, length, NULL));
}

static inline gint64
spec_run_end_event_get_length (GstEvent *event)
{
  guint64 length = G_MAXUINT64;
  if (GST_EVENT_TYPE (event) == GST_EVENT_CUSTOM_DOWNSTREAM &&
      gst_event_has_name (event, SPEC_RUN_END_EVENT))
    gst_structure_get_uint64 (gst_event_get_structure (event), "length", &length);
  return length > SPEC_MOST_RUN_LENGTH ? -1 : (gint64) length;
}

/* Whether it is one of the metas above. */
gboolean spec_meta_is_ours (const GstMeta *meta);

/* A GAP for live input that is overdue. It ends no run, since the audio may still come. */
static inline GstEvent *
spec_overdue_event_new (GstClockTime start, GstClockTime duration)
{
  GstEvent *event = gst_event_new_gap (start, duration);
  gst_event_set_gap_flags (event, GST_GAP_FLAG_MISSING_DATA);
  gst_structure_set (gst_event_writable_structure (event), "overdue", G_TYPE_BOOLEAN, TRUE, NULL);
  return event;
}

static inline gboolean
spec_gap_is_overdue (GstEvent *gap)
{
  return gst_structure_has_field (gst_event_get_structure (gap), "overdue");
}

/* The event that tells a sink that the stream lacks some of its input, and why. A source sends EOS
 * after an error too, so EOS alone does not show that a result is complete. */
#define SPEC_INCOMPLETE_EVENT "spectrogram-incomplete"

/* `reason` is one or more whole sentences for the user. The event is serialized and not sticky,
 * so send it before EOS. */
static inline GstEvent *
spec_incomplete_event_new (const char *reason)
{
  g_autofree char *valid = g_utf8_make_valid (reason, -1); /* it may hold a file's name */
  return gst_event_new_custom (GST_EVENT_CUSTOM_DOWNSTREAM,
      gst_structure_new (SPEC_INCOMPLETE_EVENT, "reason", G_TYPE_STRING, valid, NULL));
}

/* Returns the reason, which the event owns, or NULL for any other event. */
static inline const char *
spec_incomplete_event_get_reason (GstEvent *event)
{
  if (GST_EVENT_TYPE (event) != GST_EVENT_CUSTOM_DOWNSTREAM ||
      !gst_event_has_name (event, SPEC_INCOMPLETE_EVENT))
    return NULL;
  return gst_structure_get_string (gst_event_get_structure (event), "reason");
}

/* These two copy a number, a boolean or an enum between a property's value and a field of its type.
 */
void spec_field_from_value (gpointer field, const GValue *value);
void spec_field_to_value (gconstpointer field, GValue *value);

/* `a` + `b`, but never beyond the last valid time. */
static inline GstClockTime
spec_time_add (GstClockTime a, GstClockTime b)
{
  const GstClockTime last = GST_CLOCK_TIME_NONE - 1;
  return a > last || b > last - a ? last : a + b;
}

/* Whether `next` only moves the stop later, as it does to make room for padding. */
static inline gboolean
spec_segment_is_extension (const GstSegment *last, const GstSegment *next)
{
  GstSegment extended = *last;
  extended.stop = next->stop;
  return next->stop > last->stop && gst_segment_is_equal (next, &extended);
}

/* A segment that only gives the same timestamps a later stream time stands for a gap, during which
 * the pipeline's clock stood still, as a stalled sound card's does. Returns the gap's length, or
 * GST_CLOCK_TIME_NONE if `next` differs in another way. */
static inline GstClockTime
spec_segment_find_gap (const GstSegment *last, const GstSegment *next)
{
  GstSegment after_gap = *last;
  after_gap.time = MAX (last->time, next->time);
  return gst_segment_is_equal (next, &after_gap) ? next->time - last->time : GST_CLOCK_TIME_NONE;
}

/* Sets a latency that the element's object lock guards, and tells the pipeline if it changed. */
static inline void
spec_latency_set (GstElement *element, GstClockTime *stored, GstClockTime latency)
{
  GST_OBJECT_LOCK (element);
  const gboolean changed = latency != *stored;
  *stored = latency;
  GST_OBJECT_UNLOCK (element);
  if (changed)
    gst_element_post_message (element, gst_message_new_latency (GST_OBJECT (element)));
}

/* Adds an element's own latency to upstream's answer. */
static inline void
spec_latency_add_to_query (GstQuery *query, GstClockTime own)
{
  gboolean live = FALSE;
  GstClockTime least = 0;
  GstClockTime most = 0;
  gst_query_parse_latency (query, &live, &least, &most);
  gst_query_set_latency (query, live, spec_time_add (least, own),
      GST_CLOCK_TIME_IS_VALID (most) ? spec_time_add (most, own) : most);
}
