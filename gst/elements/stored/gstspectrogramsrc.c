/**
 * SECTION:element-spectrogramsrc
 *
 * Reads what spectrogramsink or the command wrote, or a folder of such files, and gives the spectra
 * or clips as they first came.
 *
 * |[
 * gst-launch-1.0 spectrogramsrc location=levels ! spectrogramview mode=overview \
 *     ! videoconvert ! pngenc ! filesink location=month.png
 * ]|
 */
#include <gst/base/gstbasesrc.h>

#include "gst/elements/clip/format.h"
#include "gst/elements/elements.h"
#include "gst/elements/refusal.h"
#include "gst/lib/internal.h"
#include "io/stored/stored.h"

/* Large enough that a buffer's own cost vanishes, and small enough to stay in a core's cache. */
#define BUFFER_BYTES (256 * 1024)

GST_DEBUG_CATEGORY_STATIC (spectrogram_src_debug);
#define GST_CAT_DEFAULT spectrogram_src_debug

static GstStaticPadTemplate src_template = GST_STATIC_PAD_TEMPLATE ("src", GST_PAD_SRC,
    GST_PAD_ALWAYS, GST_STATIC_CAPS (GPU_SPECTROGRAM_MEDIA_TYPE "; " SPEC_CLIP_CAPS));

enum {
  PROP_LOCATION = 1,
  PROP_JOIN_INTERVALS,
};

G_DECLARE_FINAL_TYPE (GstSpectrogramSrc, gst_spectrogram_src, GST, SPECTROGRAM_SRC, GstBaseSrc)

struct _GstSpectrogramSrc {
  GstBaseSrc parent;

  /* Under the object lock. */
  char *location;
  gboolean joins_intervals;
  GstCaps *caps; /* NULL until the result is open */
  GstClockTime start;
  GstClockTime end;

  /* Under the stream lock. */
  SpecStored *stored;
  char *name;            /* of the result, for messages */
  json_object *settings; /* that `caps` were made from */
  GstEvent *clip_event;  /* if the rows are clips */
  guint64 next_row;
  gboolean must_seek; /* to the segment's start */
  gboolean reached_end;
  char *failure;
};

G_DEFINE_TYPE (GstSpectrogramSrc, gst_spectrogram_src, GST_TYPE_BASE_SRC)
GST_ELEMENT_REGISTER_DEFINE (
    spectrogramsrc, "spectrogramsrc", GST_RANK_NONE, gst_spectrogram_src_get_type ());

/* Returns EOS, since after GST_FLOW_ERROR the base class would post a second, vaguer error. */
static GstFlowReturn
fail (GstSpectrogramSrc *self, GError *error)
{
  g_autoptr (GError) cause = error;
  if (cause->domain == SPEC_READER_ERROR && cause->code == SPEC_READER_ERROR_BAD_FILE) {
    cause->domain = GST_STREAM_ERROR;
    cause->code = GST_STREAM_ERROR_DECODE;
  } else if (cause->domain == SPEC_READER_ERROR) {
    cause->domain = GST_RESOURCE_ERROR;
    cause->code = cause->code == SPEC_READER_ERROR_NOT_FOUND ? GST_RESOURCE_ERROR_NOT_FOUND
                                                             : GST_RESOURCE_ERROR_READ;
  }
  g_free (self->failure);
  self->failure = g_strdup (cause->message);
  SPEC_POST_ERROR (self, cause);
  return GST_FLOW_EOS;
}

/* The caps */

/* JSON lacks fractions and unsigned numbers, so those fields are known by their names. A name that
 * no field can have was not written by us. */
static GstStructure *
json_to_fields (const char *structure_name, json_object *object)
{
  GstStructure *fields = gst_structure_new_empty (structure_name);
  json_object_object_foreach (object, name, member)
  {
    if (!g_ascii_isalpha (*name) || !g_str_is_ascii (name))
      continue;
    const gint setting = spec_setting_find (name);
    g_auto (GValue) value = G_VALUE_INIT;
    if (g_str_equal (name, "framerate") && member)
      gst_value_deserialize (
          g_value_init (&value, GST_TYPE_FRACTION), json_object_get_string (member));
    else if (json_object_is_type (member, json_type_string))
      g_value_take_string (g_value_init (&value, G_TYPE_STRING),
          g_utf8_make_valid (json_object_get_string (member), -1));
    else if (json_object_is_type (member, json_type_boolean))
      g_value_set_boolean (g_value_init (&value, G_TYPE_BOOLEAN), json_object_get_boolean (member));
    else if (json_object_is_type (member, json_type_double))
      g_value_set_double (g_value_init (&value, G_TYPE_DOUBLE), json_object_get_double (member));
    else if (!json_object_is_type (member, json_type_int))
      continue;
    else if (setting >= 0 && spec_setting_table[setting].kind == SPEC_SETTING_UINT64)
      g_value_set_uint64 (g_value_init (&value, G_TYPE_UINT64), json_object_get_uint64 (member));
    else
      g_value_set_int (g_value_init (&value, G_TYPE_INT), json_object_get_int (member));
    gst_structure_set_value (fields, name, &value);
  }
  return fields;
}

/* Makes `caps` and `clip_event` those of the next rows. */
static gboolean
take_format (GstSpectrogramSrc *self, const SpecStoredFormat *format, GError **error)
{
  if (!format->settings) {
    g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_DECODE,
        "%s holds no spectra: its writer has got no audio.", self->name);
    return FALSE;
  }
  const SpecFramePeriod period = format->period;
  if (period.ticks != 0 && (gdouble) period.ticks * GST_SECOND < period.ticks_per_second) {
    g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
        "%s has frames less than a nanosecond apart, which timestamps cannot tell. Raise hop-size "
        "or average.",
        self->name);
    return FALSE;
  }
  g_autoptr (GstCaps) caps =
      gst_caps_new_full (json_to_fields (GPU_SPECTROGRAM_MEDIA_TYPE, format->settings), NULL);
  g_autoptr (GpuSpectrogramInfo) info = gpu_spectrogram_info_new_from_caps (caps, error);
  if (!info) {
    g_prefix_error (error, "%s has impossible settings in its JSON file. ", self->name);
    return FALSE;
  }
  gst_clear_event (&self->clip_event);
  if (format->clip_settings) {
    GstStructure *fields = json_to_fields (SPEC_CLIP_EVENT, format->clip_settings);
    gst_structure_set (fields, "caps", GST_TYPE_CAPS, caps, NULL);
    self->clip_event = gst_event_new_custom (GST_EVENT_CUSTOM_DOWNSTREAM_STICKY, fields);
    gint clips = 0, seconds = 1;
    gst_util_fraction_multiply (
        info->fps_n, info->fps_d, 1, (gint) format->clip.step, &clips, &seconds);
    gst_caps_take (&caps, spec_clip_format_to_caps (&format->clip, info));
    gst_caps_set_simple (caps, "framerate", GST_TYPE_FRACTION, clips, seconds, NULL);
  }
  json_object_put (self->settings);
  self->settings = json_object_get (format->settings);
  GST_OBJECT_LOCK (self);
  gst_caps_replace (&self->caps, caps);
  GST_OBJECT_UNLOCK (self);
  return TRUE;
}

static GstCaps *
get_caps (GstBaseSrc *base, GstCaps *filter)
{
  GstSpectrogramSrc *self = GST_SPECTROGRAM_SRC (base);
  GST_OBJECT_LOCK (self);
  g_autoptr (GstCaps) caps =
      self->caps ? gst_caps_ref (self->caps) : gst_static_pad_template_get_caps (&src_template);
  GST_OBJECT_UNLOCK (self);
  return filter ? gst_caps_intersect_full (filter, caps, GST_CAPS_INTERSECT_FIRST)
                : g_steal_pointer (&caps);
}

/* The caps are the result's, so there is nothing to choose. */
static gboolean
negotiate (GstBaseSrc *base)
{
  GstSpectrogramSrc *self = GST_SPECTROGRAM_SRC (base);
  if (self->failure)
    return TRUE;
  if (self->clip_event && !gst_pad_peer_query_accept_caps (base->srcpad, self->caps)) {
    fail (self,
        g_error_new (GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
            "%s holds clips, and the next element does not take them.", self->name));
    return TRUE;
  }
  static const SpecRemedy remedies[] = {
      {NULL, "A stored result keeps its settings, so analyse the audio again."}};
  const gboolean is_set = gst_base_src_set_caps (base, self->caps);
  return !spec_explain_refusal (base->srcpad, remedies) && is_set;
}

/* Opening */

static gboolean
open_result (GstSpectrogramSrc *self, GError **error)
{
  GST_OBJECT_LOCK (self);
  g_autofree char *location = g_strdup (self->location);
  GST_OBJECT_UNLOCK (self);
  if (!location || !*location) {
    g_set_error (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND,
        "Set location to a result, such as spectra.npy, or to a folder of them.");
    return FALSE;
  }
  self->name = g_filename_display_name (location);
  self->stored = spec_stored_open (location, error);
  const SpecStoredInfo *info = self->stored ? spec_stored_get_info (self->stored) : NULL;
  if (!info || !take_format (self, &info->format, error))
    return FALSE;
  GST_INFO_OBJECT (self, "opened %s: %" G_GUINT64_FORMAT " rows in %u files", self->name,
      info->rows, info->files);
  GST_OBJECT_LOCK (self);
  self->start = MAX (info->start, 0);
  self->end = MAX (info->end, 0);
  GST_OBJECT_UNLOCK (self);
  self->reached_end = FALSE;

  if (info->incomplete_reason)
    GST_ELEMENT_WARNING (self, RESOURCE, READ,
        ("%s is not complete. %s", self->name, info->incomplete_reason), (NULL));
  for (guint i = 0; i < info->warnings->len; i++)
    GST_ELEMENT_WARNING (self, STREAM, DECODE, ("%s", (char *) info->warnings->pdata[i]), (NULL));
  return TRUE;
}

static void
close_result (GstSpectrogramSrc *self)
{
  g_clear_pointer (&self->settings, json_object_put);
  g_clear_pointer (&self->stored, spec_stored_free);
  g_clear_pointer (&self->name, g_free);
  g_clear_pointer (&self->failure, g_free);
  gst_clear_event (&self->clip_event);
  GST_OBJECT_LOCK (self);
  gst_clear_caps (&self->caps);
  GST_OBJECT_UNLOCK (self);
}

/* The base class would add a vague error of its own to a failure in its start method. */
static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  GstSpectrogramSrc *self = GST_SPECTROGRAM_SRC (element);
  const gboolean opens = transition == GST_STATE_CHANGE_READY_TO_PAUSED;
  GstStateChangeReturn result = GST_STATE_CHANGE_FAILURE;
  GError *error = NULL;
  if (opens && !open_result (self, &error))
    fail (self, error);
  else
    result =
        GST_ELEMENT_CLASS (gst_spectrogram_src_parent_class)->change_state (element, transition);
  if (opens ? result == GST_STATE_CHANGE_FAILURE : transition == GST_STATE_CHANGE_PAUSED_TO_READY)
    close_result (self);
  return result;
}

/* Seeking */

static gboolean
is_seekable (GstBaseSrc *base)
{
  return TRUE;
}

/* No segment starts before the first row, since a player would wait for all the time that earlier
 * files hold. */
static gboolean
do_seek (GstBaseSrc *base, GstSegment *segment)
{
  GstSpectrogramSrc *self = GST_SPECTROGRAM_SRC (base);
  GST_DEBUG_OBJECT (self, "seeking to %" GST_SEGMENT_FORMAT, segment);
  if (segment->rate < 0)
    return FALSE;
  segment->start = MAX (segment->start, MIN (self->start, segment->stop));
  segment->position = MAX (segment->position, segment->start);
  segment->time = segment->start;
  self->must_seek = TRUE;
  self->reached_end = FALSE;
  return TRUE;
}

static gboolean
query (GstBaseSrc *base, GstQuery *query)
{
  GstSpectrogramSrc *self = GST_SPECTROGRAM_SRC (base);
  GstFormat format = GST_FORMAT_UNDEFINED;
  if (GST_QUERY_TYPE (query) == GST_QUERY_DURATION)
    gst_query_parse_duration (query, &format, NULL);
  else if (GST_QUERY_TYPE (query) == GST_QUERY_SEEKING)
    gst_query_parse_seeking (query, &format, NULL, NULL, NULL);
  if (format != GST_FORMAT_TIME)
    return GST_BASE_SRC_CLASS (gst_spectrogram_src_parent_class)->query (base, query);

  GST_OBJECT_LOCK (self);
  const gboolean is_open = self->caps != NULL;
  if (GST_QUERY_TYPE (query) == GST_QUERY_DURATION)
    gst_query_set_duration (query, format, is_open ? (gint64) self->end : -1);
  else
    gst_query_set_seeking (query, format, TRUE, (gint64) self->start, (gint64) self->end);
  GST_OBJECT_UNLOCK (self);
  return is_open;
}

/* The buffers */

/* The rows of the next buffer, which starts with the run's row number `index`. They start before
 * the segment's stop, and there may be none. An interval that the segment cuts goes alone. */
static guint64
count_rows (
    const SpecStoredRun *run, guint64 index, const GstSegment *segment, gboolean joins_intervals)
{
  const SpecStoredFormat *format = &run->format;
  const gint64 start = run->position + spec_stored_run_get_offset (run, index);
  const gint64 end = (gint64) MIN (segment->stop, G_MAXINT64);
  if (start >= end)
    return 0;
  const gboolean may_join = joins_intervals && start >= (gint64) segment->start;
  if ((format->follows_clock && !may_join) || format->clip.frames || format->period.ticks == 0)
    return 1;
  guint64 count = CLAMP (BUFFER_BYTES / format->row_bytes, 1, run->rows - index);
  while (run->position + spec_stored_run_get_offset (run, index + count - 1) >= end)
    count--;
  return count;
}

/* A clip's offsets count the frames of its run, and span its real ones. Returns those. */
static guint
stamp_clip (GstBuffer *buffer, const SpecStoredRun *run, guint64 index)
{
  const SpecClipFormat *clip = &run->format.clip;
  const guint real = index + 1 == run->rows ? run->last_clip_frames : clip->frames;
  const gint64 audio = run->audio_frames - (gint64) (index * clip->step);
  GST_BUFFER_OFFSET (buffer) = (run->first_row + index) * clip->step;
  spec_buffer_add_audio_frames (buffer, run->audio_frames < 0 ? real : CLAMP (audio, 0, real));
  return real;
}

/* An interval that starts before the segment has a later timestamp and a shorter duration. */
static void
stamp (GstBuffer *buffer, const SpecStoredRun *run, guint64 index, guint64 count, gint64 earliest)
{
  const SpecStoredFormat *format = &run->format;
  GST_BUFFER_OFFSET (buffer) = run->first_row + index;
  const guint64 frames = format->clip.frames ? stamp_clip (buffer, run, index) : count;
  GST_BUFFER_OFFSET_END (buffer) = GST_BUFFER_OFFSET (buffer) + frames;

  const guint64 first_frame = index * MAX (format->clip.step, 1);
  const gint64 start = MAX (run->position + spec_stored_run_get_offset (run, index), earliest);
  const gint64 end =
      run->position + (gint64) spec_frame_period_times (format->period, first_frame + frames);
  GST_BUFFER_PTS (buffer) = start;
  if (format->period.ticks != 0)
    GST_BUFFER_DURATION (buffer) = MAX (end - start, 0);
  if (index == 0 && !run->continued)
    GST_BUFFER_FLAG_SET (buffer, GST_BUFFER_FLAG_DISCONT);

  const SpecRowTimes times = spec_row_times_advance (run->times, format->period, first_frame);
  if (times.utc != SPEC_UNKNOWN_TIME)
    spec_buffer_add_utc (buffer, times.utc);
  if (times.audio != SPEC_UNKNOWN_TIME)
    spec_buffer_add_audio_time (buffer, times.audio);
}

static GstFlowReturn
create (GstBaseSrc *base, guint64 offset, guint size, GstBuffer **result)
{
  GstSpectrogramSrc *self = GST_SPECTROGRAM_SRC (base);
  if (self->failure)
    return GST_FLOW_EOS;
  GST_OBJECT_LOCK (self);
  const GstSegment segment = base->segment;
  const gboolean joins_intervals = self->joins_intervals;
  GST_OBJECT_UNLOCK (self);
  GError *error = NULL;
  if (self->must_seek &&
      !spec_stored_find_row (
          self->stored, (gint64) MIN (segment.position, G_MAXINT64), &self->next_row, &error))
    return fail (self, error);
  const gboolean has_sought = self->must_seek;
  self->must_seek = FALSE;

  const gboolean has_row = self->next_row < spec_stored_get_info (self->stored)->rows;
  const SpecStoredRun *run =
      has_row ? spec_stored_find_run (self->stored, self->next_row, &error) : NULL;
  if (error)
    return fail (self, error);
  const guint64 index = run ? self->next_row - run->first_row : 0;
  const guint64 count = run ? count_rows (run, index, &segment, joins_intervals) : 0;
  self->reached_end = count == 0;
  if (count == 0) {
    /* An empty buffer brings the segment out before EOS, and is then dropped. */
    *result = has_sought ? gst_buffer_new () : NULL;
    return has_sought ? GST_FLOW_OK : GST_FLOW_EOS;
  }

  if (run->format.settings != self->settings) {
    if (!take_format (self, &run->format, &error))
      return fail (self, error);
    if (!gst_base_src_set_caps (base, self->caps) && !GST_PAD_IS_FLUSHING (base->srcpad))
      return GST_FLOW_NOT_NEGOTIATED;
  }
  const gsize bytes = count * run->format.row_bytes;
  g_autofree void *values = g_malloc (bytes);
  if (!spec_stored_read (self->stored, self->next_row, count, values, &error))
    return fail (self, error);
  *result = gst_buffer_new_wrapped (g_steal_pointer (&values), bytes);
  stamp (*result, run, index, count, (gint64) segment.start);
  self->next_row += count;
  self->reached_end = GST_BUFFER_PTS (*result) + GST_BUFFER_DURATION (*result) >= segment.stop;
  return GST_FLOW_OK;
}

/* The base class sends its segment after create (), and EOS by itself. So the events that go with a
 * buffer, or with the end, are sent from here. */
static GstPadProbeReturn
add_events (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  GstSpectrogramSrc *self = data;
  const gboolean is_end = GST_IS_EVENT (info->data) &&
      (GST_EVENT_TYPE (info->data) == GST_EVENT_EOS ||
          GST_EVENT_TYPE (info->data) == GST_EVENT_SEGMENT_DONE);
  if (!is_end && !GST_IS_BUFFER (info->data))
    return GST_PAD_PROBE_OK;
  if (self->clip_event && !self->failure) {
    g_autoptr (GstEvent) sent =
        gst_pad_get_sticky_event (pad, GST_EVENT_CUSTOM_DOWNSTREAM_STICKY, 0);
    if (sent != self->clip_event)
      gst_pad_push_event (pad, gst_event_ref (self->clip_event));
  }
  if (!is_end)
    return gst_buffer_get_size (info->data) > 0 ? GST_PAD_PROBE_OK : GST_PAD_PROBE_DROP;
  const char *reason = self->failure;
  if (!reason)
    reason = self->reached_end ? spec_stored_get_info (self->stored)->incomplete_reason
                               : "Reading was stopped before the end of the result.";
  if (reason)
    gst_pad_push_event (pad, spec_incomplete_event_new (reason));
  return GST_PAD_PROBE_OK;
}

static void
set_property (GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
  GstSpectrogramSrc *self = GST_SPECTROGRAM_SRC (object);
  GST_OBJECT_LOCK (self);
  if (id == PROP_LOCATION) {
    g_free (self->location);
    self->location = g_value_dup_string (value);
  } else {
    self->joins_intervals = g_value_get_boolean (value);
  }
  GST_OBJECT_UNLOCK (self);
}

static void
get_property (GObject *object, guint id, GValue *value, GParamSpec *spec)
{
  GstSpectrogramSrc *self = GST_SPECTROGRAM_SRC (object);
  GST_OBJECT_LOCK (self);
  if (id == PROP_LOCATION)
    g_value_set_string (value, self->location);
  else
    g_value_set_boolean (value, self->joins_intervals);
  GST_OBJECT_UNLOCK (self);
}

static void
finalize (GObject *object)
{
  g_free (GST_SPECTROGRAM_SRC (object)->location);
  G_OBJECT_CLASS (gst_spectrogram_src_parent_class)->finalize (object);
}

static void
gst_spectrogram_src_class_init (GstSpectrogramSrcClass *klass)
{
  GObjectClass *object = G_OBJECT_CLASS (klass);
  GstElementClass *element = GST_ELEMENT_CLASS (klass);
  GstBaseSrcClass *base = GST_BASE_SRC_CLASS (klass);
  GST_DEBUG_CATEGORY_INIT (spectrogram_src_debug, "spectrogramsrc", 0, "Reading stored spectra");

  object->set_property = set_property;
  object->get_property = get_property;
  object->finalize = finalize;
  g_object_class_install_property (object, PROP_LOCATION,
      g_param_spec_string ("location", "Location",
          "A .npy or CSV file with its JSON file beside it, or a folder of them", NULL,
          G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_READY));
  g_object_class_install_property (object, PROP_JOIN_INTERVALS,
      g_param_spec_boolean ("join-intervals", "Join intervals",
          "Put many rows of average-time into one buffer, which is quicker; its audio-time then "
          "counts for each",
          FALSE, G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_PLAYING));
  gst_element_class_add_static_pad_template (element, &src_template);
  gst_element_class_set_static_metadata (element, "Spectrogram file source", "Source/File",
      "Reads stored spectra, with their settings and times, from a file or a folder",
      "The gpuspectrogram authors");

  element->change_state = change_state;
  base->get_caps = get_caps;
  base->negotiate = negotiate;
  base->is_seekable = is_seekable;
  base->do_seek = do_seek;
  base->query = query;
  base->create = create;
}

static void
gst_spectrogram_src_init (GstSpectrogramSrc *self)
{
  gst_base_src_set_format (GST_BASE_SRC (self), GST_FORMAT_TIME);
  gst_pad_add_probe (GST_BASE_SRC_PAD (self),
      GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, add_events, self, NULL);
}
