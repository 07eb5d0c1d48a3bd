/* recordingsrc: the audio of a file, a pipe or a folder. */
#include <gst/audio/audio.h>
#include <gst/base/gstbasesrc.h>
#include <math.h>
#include <sys/stat.h>

#include "gst/elements/elements.h"
#include "gst/elements/properties.h"
#include "gst/elements/refusal.h"
#include "gst/lib/internal.h"
#include "io/reader/reader.h"

/* By what part of itself a rate may change to become whole. No recorder's clock is as exact as the
 * first, and no ear or picture tells the second. */
#define UNNOTICED_ROUNDING 1e-6
#define MOST_ROUNDING 1e-3

/* Large enough that a buffer's own cost vanishes, and small enough to stay in a core's cache. */
#define BUFFER_BYTES (256 * 1024)
/* In a player, a change downstream shows only once the buffer on its way has played. */
#define PLAYER_BUFFERS_PER_SECOND 25

GST_DEBUG_CATEGORY_STATIC (recording_src_debug);
#define GST_CAT_DEFAULT recording_src_debug

enum {
  PROP_LOCATION = SPEC_FIRST_OWN_PROPERTY,
  PROP_IQ,
  PROP_CENTER_FREQUENCY,
};

G_DECLARE_FINAL_TYPE (GstRecordingSrc, gst_recording_src, GST, RECORDING_SRC, GstBaseSrc)

struct _GstRecordingSrc {
  GstBaseSrc parent;

  /* Under the object lock. */
  char *location;
  SpecChoices choices;
  gboolean is_pipe;
  SpecReaderInfo info; /* its rate is 0 until the input is open */
  gint64 length;

  gint interrupt; /* atomic */

  /* Under the stream lock. */
  char *path; /* of `location`, as it was at the start */
  SpecReader *reader;
  gint64 position;    /* of the sample after the last buffer */
  gboolean must_seek; /* to the segment's position */
  gboolean reached_end;
  double tuning; /* the centre frequency of the last buffer */
  gboolean must_tell_tuning;
  char *failure;
};

static void init_uri_handler (gpointer interface, gpointer unused);

G_DEFINE_TYPE_WITH_CODE (GstRecordingSrc, gst_recording_src, GST_TYPE_BASE_SRC,
    G_IMPLEMENT_INTERFACE (GST_TYPE_URI_HANDLER, init_uri_handler))
/* With this rank, playbin goes on giving file:// to filesrc. */
GST_ELEMENT_REGISTER_DEFINE (
    recordingsrc, "recordingsrc", GST_RANK_NONE, gst_recording_src_get_type ());

static GstStaticPadTemplate source_template = GST_STATIC_PAD_TEMPLATE ("src", GST_PAD_SRC,
    GST_PAD_ALWAYS,
    GST_STATIC_CAPS (
        "audio/x-raw, layout=interleaved, rate=[1, MAX], channels=[1, MAX], "
        "format={U8, S8, " GST_AUDIO_NE (S16) ", " GST_AUDIO_NE (S24) ", " GST_AUDIO_NE (
            S24_32) ", " GST_AUDIO_NE (S32) ", " GST_AUDIO_NE (F32) ", " GST_AUDIO_NE (F64) "}"));

static GstClockTime
to_time (gint64 samples, guint rate)
{
  return gst_util_uint64_scale_round (samples, GST_SECOND, rate);
}

static gint64
to_samples (GstClockTime time, guint rate)
{
  return MIN (gst_util_uint64_scale_round (time, rate, GST_SECOND), G_MAXINT64);
}

/* GStreamer numbers the first nine speakers as WAV files do, and the next two one higher. Other
 * layouts would need their channels reordered, so they are left without positions. */
static guint64
get_channel_mask (const SpecReaderInfo *info)
{
  enum {
    SAME = 0x1FF,
    SIDES = 0x600,
    STEREO = 3
  };
  if (info->channels == 2)
    return STEREO;
  if (info->speakers & ~(SAME | SIDES) ||
      (guint) __builtin_popcount (info->speakers) != info->channels)
    return 0;
  return (info->speakers & SAME) | (info->speakers & SIDES) << 1;
}

static GstCaps *
make_caps (const SpecReaderInfo *info)
{
  /* In the order of SpecFormat. */
  static const char *const formats[] = {"U8", "S8", GST_AUDIO_NE (S16), GST_AUDIO_NE (S24),
      GST_AUDIO_NE (S24_32), GST_AUDIO_NE (S32), GST_AUDIO_NE (F32), GST_AUDIO_NE (F64)};
  GstCaps *caps = gst_caps_new_simple ("audio/x-raw", "format", G_TYPE_STRING,
      formats[info->format], "layout", G_TYPE_STRING, "interleaved", "rate", G_TYPE_INT,
      (gint) info->rate, "channels", G_TYPE_INT, info->channels, NULL);
  if (info->channels > 1)
    gst_caps_set_simple (caps, "channel-mask", GST_TYPE_BITMASK, get_channel_mask (info), NULL);
  return caps;
}

static void
post_warnings (GstRecordingSrc *self)
{
  for (char *warning; (warning = spec_reader_take_warning (self->reader)); g_free (warning))
    GST_ELEMENT_WARNING (self, STREAM, DECODE, ("%s", warning), (NULL));
}

static GstFlowReturn
fail (GstRecordingSrc *self, const GError *error)
{
  if (error->code == SPEC_READER_ERROR_INTERRUPTED) {
    self->must_seek = TRUE;
    return GST_FLOW_FLUSHING;
  }
  g_free (self->failure);
  self->failure = g_strdup (error->message);
  if (error->code == SPEC_READER_ERROR_NOT_FOUND)
    GST_ELEMENT_ERROR (self, RESOURCE, NOT_FOUND, ("%s", error->message), (NULL));
  else if (error->code == SPEC_READER_ERROR_SYSTEM)
    GST_ELEMENT_ERROR (self, RESOURCE, READ, ("%s", error->message), (NULL));
  else if (error->code == SPEC_READER_ERROR_OPTIONS)
    GST_ELEMENT_ERROR (self, RESOURCE, SETTINGS, ("%s", error->message), (NULL));
  else if (error->code == SPEC_READER_ERROR_UNKNOWN_FORMAT)
    GST_ELEMENT_ERROR (self, STREAM, WRONG_TYPE, ("%s", error->message), (NULL));
  else
    GST_ELEMENT_ERROR (self, STREAM, DECODE, ("%s", error->message), (NULL));
  /* After GST_FLOW_ERROR, the base class would post a second, vaguer error. */
  return GST_FLOW_EOS;
}

static gboolean
is_flag_set (gpointer flag)
{
  return g_atomic_int_get ((gint *) flag);
}

static gboolean
is_uri (const char *location)
{
  return location && g_ascii_strncasecmp (location, "file://", strlen ("file://")) == 0;
}

/* Returns NULL unless the URI names a file on this computer. */
static char *
dup_path_of_uri (const char *uri, GError **error)
{
  g_autofree char *host = NULL;
  g_autofree char *path = g_filename_from_uri (uri, &host, NULL);
  if (path && (!host || g_ascii_strcasecmp (host, "localhost") == 0))
    return g_steal_pointer (&path);
  g_autofree char *shown = g_utf8_make_valid (uri, -1);
  g_set_error (error, GST_URI_ERROR, GST_URI_ERROR_BAD_URI,
      "%s is not the URI of a file on this computer. One starts with file:///, and has %%25 for %% "
      "and %%23 for #.",
      shown);
  return NULL;
}

static gboolean
accept_rounding (GstRecordingSrc *self, gdouble rate, gdouble whole_rate, GError **error)
{
  const gdouble change = fabs (whole_rate - rate) / rate;
  if (change <= UNNOTICED_ROUNDING)
    return TRUE;
  g_autofree char *name = g_filename_display_name (self->path);
  g_autofree char *text = g_strdup_printf (
      "%s has a rate of " SPEC_RATE_FORMAT
      " Hz, which %s %.0f Hz, because GStreamer's rates are whole and "
      "below 2^31. gpuspectrogram features and levels take any rate, and picture draws what they "
      "write.",
      name, rate, change > MOST_ROUNDING ? "would have to become" : "is rounded to", whole_rate);
  if (change > MOST_ROUNDING) {
    g_set_error_literal (error, SPEC_READER_ERROR, SPEC_READER_ERROR_OPTIONS, text);
    g_clear_pointer (&self->reader, spec_reader_free);
    return FALSE;
  }
  GST_ELEMENT_WARNING (self, STREAM, DECODE, ("%s", text), (NULL));
  return TRUE;
}

static gboolean
open_input (GstRecordingSrc *self, GError **error)
{
  const char *location = self->path;
  GST_OBJECT_LOCK (self);
  g_auto (SpecChoices) choices = {0};
  spec_choices_copy (&choices, &self->choices);
  GST_OBJECT_UNLOCK (self);
  const SpecReaderOptions options = {
      .settings = choices.values.reading, .data = &self->interrupt, .is_interrupted = is_flag_set};

  self->reader = spec_reader_open (location, &options, error);
  if (!self->reader)
    return FALSE;
  const SpecReaderInfo *info = spec_reader_get_info (self->reader);
  const gint64 length = spec_reader_get_length (self->reader);
  GST_INFO_OBJECT (self,
      "opened %s: %s, " SPEC_RATE_FORMAT " Hz, %u channels, %" G_GINT64_FORMAT " samples", location,
      info->encoding, info->rate, info->channels, length);
  const gdouble whole_rate = spec_rate_to_int (info->rate);
  if (!accept_rounding (self, info->rate, whole_rate, error))
    return FALSE;
  GST_OBJECT_LOCK (self);
  self->info = *info;
  self->info.rate = whole_rate;
  self->length = length;
  GST_OBJECT_UNLOCK (self);
  post_warnings (self);
  return TRUE;
}

/* A pipe is opened on the streaming thread, because that waits for its writer. */
static gboolean
start (GstRecordingSrc *self)
{
  struct stat status;
  g_autoptr (GError) bad_uri = NULL;
  g_free (self->path);
  GST_OBJECT_LOCK (self);
  self->path = is_uri (self->location) ? dup_path_of_uri (self->location, &bad_uri)
                                       : g_strdup (self->location);
  const gboolean has_location = self->path && *self->path;
  const gboolean is_pipe = self->is_pipe = has_location &&
      (g_str_equal (self->path, "-") ? fstat (0, &status) : stat (self->path, &status)) == 0 &&
      !S_ISREG (status.st_mode) && !S_ISDIR (status.st_mode);
  GST_OBJECT_UNLOCK (self);
  g_atomic_int_set (&self->interrupt, FALSE);
  self->position = 0;
  self->tuning = 0;
  self->must_seek = self->reached_end = self->must_tell_tuning = FALSE;
  g_clear_pointer (&self->failure, g_free);

  g_autoptr (GError) error = NULL;
  if (!has_location)
    g_set_error (&error, SPEC_READER_ERROR, SPEC_READER_ERROR_OPTIONS, "%s",
        bad_uri ? bad_uri->message : "Set location to a file, a folder, or - for standard input.");
  else if (is_pipe || open_input (self, &error))
    return TRUE;
  fail (self, error);
  return FALSE;
}

static void
stop (GstRecordingSrc *self)
{
  g_clear_pointer (&self->reader, spec_reader_free);
  GST_OBJECT_LOCK (self);
  self->info = (SpecReaderInfo){0};
  GST_OBJECT_UNLOCK (self);
}

/* The base class would add a vague error of its own to a failure in its start method. */
static GstStateChangeReturn
change_state (GstElement *element, GstStateChange transition)
{
  GstRecordingSrc *self = GST_RECORDING_SRC (element);
  const gboolean starts = transition == GST_STATE_CHANGE_READY_TO_PAUSED;
  if (starts && !start (self))
    return GST_STATE_CHANGE_FAILURE;
  const GstStateChangeReturn result =
      GST_ELEMENT_CLASS (gst_recording_src_parent_class)->change_state (element, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY ||
      (starts && result == GST_STATE_CHANGE_FAILURE))
    stop (self);
  return result;
}

static GstCaps *
get_caps (GstBaseSrc *base, GstCaps *filter)
{
  GstRecordingSrc *self = GST_RECORDING_SRC (base);
  GST_OBJECT_LOCK (self);
  g_autoptr (GstCaps) caps = self->info.rate ? make_caps (&self->info)
                                             : gst_static_pad_template_get_caps (&source_template);
  GST_OBJECT_UNLOCK (self);
  return filter ? gst_caps_intersect_full (filter, caps, GST_CAPS_INTERSECT_FIRST)
                : g_steal_pointer (&caps);
}

/* The caps are the input's, so there is nothing to choose. A failure to open a pipe is told by
 * create(). */
static gboolean
negotiate (GstBaseSrc *base)
{
  GstRecordingSrc *self = GST_RECORDING_SRC (base);
  g_autoptr (GError) error = NULL;
  if (!self->reader && (self->failure || !open_input (self, &error))) {
    if (error)
      fail (self, error);
    return TRUE;
  }
  g_autoptr (GstCaps) caps = make_caps (&self->info);
  static const SpecRemedy remedies[] = {
      {"rate", "Put audioresample between them."}, {NULL, "Put audioconvert between them."}};
  const gboolean is_set = gst_base_src_set_caps (base, caps);
  return !spec_explain_refusal (base->srcpad, remedies) && is_set;
}

static gint
compare_unless_synced (gconstpointer item, gconstpointer unused)
{
  GObject *element = g_value_get_object (item);
  const GParamSpec *property = g_object_class_find_property (G_OBJECT_GET_CLASS (element), "sync");
  gboolean sync = FALSE;
  if (property && property->value_type == G_TYPE_BOOLEAN && !GST_IS_BIN (element))
    g_object_get (element, "sync", &sync, NULL);
  return !sync;
}

/* Whether an element of the pipeline keeps to the clock. No query tells that to a source. */
static gboolean
is_in_player (GstRecordingSrc *self)
{
  g_autoptr (GstElement) top = spec_element_get_outermost (GST_ELEMENT (self));
  if (!GST_IS_BIN (top))
    return FALSE;
  g_autoptr (GstIterator) elements = gst_bin_iterate_recurse (GST_BIN (top));
  g_auto (GValue) found = G_VALUE_INIT;
  return gst_iterator_find_custom (elements, compare_unless_synced, &found, NULL);
}

/* Buffers come from a pool of our own size, with downstream's allocator if it offers one. */
static gboolean
decide_allocation (GstBaseSrc *base, GstQuery *query)
{
  GstRecordingSrc *self = GST_RECORDING_SRC (base);
  const gsize sample_bytes = self->reader ? spec_reader_get_sample_bytes (self->reader) : 1;
  const gsize most =
      is_in_player (self) ? (gsize) self->info.rate / PLAYER_BUFFERS_PER_SECOND : G_MAXSIZE;
  const guint size = MAX (MIN (BUFFER_BYTES / sample_bytes, most), 1) * sample_bytes;
  while (gst_query_get_n_allocation_pools (query) > 0)
    gst_query_remove_nth_allocation_pool (query, 0);
  gst_query_add_allocation_pool (query, NULL, size, 0, 0);
  return GST_BASE_SRC_CLASS (gst_recording_src_parent_class)->decide_allocation (base, query);
}

static gboolean
is_seekable (GstBaseSrc *base)
{
  GstRecordingSrc *self = GST_RECORDING_SRC (base);
  GST_OBJECT_LOCK (self);
  const gboolean seekable = !self->is_pipe;
  GST_OBJECT_UNLOCK (self);
  return seekable;
}

/* The base class does not ask is_seekable() here. A pipe takes a seek only before it starts. */
static gboolean
send_event (GstElement *element, GstEvent *event)
{
  GstBaseSrc *base = GST_BASE_SRC (element);
  if (GST_EVENT_TYPE (event) == GST_EVENT_SEEK && gst_pad_is_active (base->srcpad) &&
      !is_seekable (base)) {
    gst_event_unref (event);
    return FALSE;
  }
  return GST_ELEMENT_CLASS (gst_recording_src_parent_class)->send_event (element, event);
}

/* The reader moves on the streaming thread, since that can take long. */
static gboolean
do_seek (GstBaseSrc *base, GstSegment *segment)
{
  GstRecordingSrc *self = GST_RECORDING_SRC (base);
  GST_DEBUG_OBJECT (self, "seeking to %" GST_SEGMENT_FORMAT, segment);
  if (segment->rate < 0)
    return FALSE;
  segment->time = segment->start;
  self->must_seek = TRUE;
  self->reached_end = FALSE;
  return TRUE;
}

static gboolean
unlock (GstBaseSrc *base)
{
  g_atomic_int_set (&GST_RECORDING_SRC (base)->interrupt, TRUE);
  return TRUE;
}

static gboolean
unlock_stop (GstBaseSrc *base)
{
  g_atomic_int_set (&GST_RECORDING_SRC (base)->interrupt, FALSE);
  return TRUE;
}

static void
stamp (GstRecordingSrc *self, GstBuffer *buffer, const SpecReaderPlace *place, gint64 count)
{
  const gint64 end = place->position + count;
  gst_buffer_set_size (buffer, count * spec_reader_get_sample_bytes (self->reader));
  GST_BUFFER_PTS (buffer) = to_time (place->position, self->info.rate);
  GST_BUFFER_DURATION (buffer) = to_time (end, self->info.rate) - GST_BUFFER_PTS (buffer);
  GST_BUFFER_OFFSET (buffer) = place->position;
  GST_BUFFER_OFFSET_END (buffer) = end;
  if (place->starts_run) {
    GST_DEBUG_OBJECT (self, "a run starts at sample %" G_GINT64_FORMAT, place->position);
    GST_BUFFER_FLAG_SET (buffer, GST_BUFFER_FLAG_DISCONT);
  }
  if (place->utc != SPEC_NO_UTC)
    spec_buffer_add_utc (buffer, place->utc);
}

static GstFlowReturn
fill (GstBaseSrc *base, guint64 offset, guint size, GstBuffer *buffer)
{
  GstRecordingSrc *self = GST_RECORDING_SRC (base);
  g_autoptr (GError) error = NULL;
  if (!self->reader)
    return self->failure ? GST_FLOW_EOS : GST_FLOW_FLUSHING;
  GST_OBJECT_LOCK (self);
  const gint64 first = to_samples (base->segment.position, self->info.rate);
  const gint64 end = GST_CLOCK_TIME_IS_VALID (base->segment.stop)
      ? to_samples (base->segment.stop, self->info.rate)
      : G_MAXINT64;
  GST_OBJECT_UNLOCK (self);
  const gboolean has_sought = self->must_seek;
  if (has_sought) {
    if (!spec_reader_seek (self->reader, first, &error))
      return fail (self, error);
    self->must_seek = FALSE;
    self->must_tell_tuning |= self->tuning != 0;
    self->position = first;
  }

  GstMapInfo map;
  if (!gst_buffer_map (buffer, &map, GST_MAP_WRITE))
    return GST_FLOW_ERROR;
  const gint64 most =
      MIN ((gint64) (map.size / spec_reader_get_sample_bytes (self->reader)), end - self->position);
  SpecReaderPlace place = {0};
  gint64 count = most > 0 ? spec_reader_read (self->reader, map.data, most, &place, &error) : 0;
  gst_buffer_unmap (buffer, &map);
  post_warnings (self);
  if (count < 0)
    return fail (self, error);

  /* After a gap, the samples may lie past the segment's end. */
  count = MIN (count, end - place.position);
  self->reached_end = count <= 0 || place.position + count == end;
  if (count <= 0) {
    /* The base class sends its segment only before a buffer, and EOS must not come without one. */
    gst_buffer_set_size (buffer, 0);
    return has_sought ? GST_FLOW_OK : GST_FLOW_EOS;
  }
  stamp (self, buffer, &place, count);
  self->must_tell_tuning |= place.center_frequency != self->tuning;
  self->tuning = place.center_frequency;
  self->position = place.position + count;
  return GST_FLOW_OK;
}

/* The base class sends its segment after fill(), so the event waits until the buffer leaves. An
 * empty buffer has only served to bring that segment out. */
static GstPadProbeReturn
tell_tuning (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  GstRecordingSrc *self = data;
  if (gst_buffer_get_size (GST_PAD_PROBE_INFO_BUFFER (info)) == 0)
    return GST_PAD_PROBE_DROP;
  if (self->must_tell_tuning) {
    GST_DEBUG_OBJECT (self, "tuned to %.0f Hz", self->tuning);
    self->must_tell_tuning = FALSE;
    gst_pad_push_event (pad,
        gst_event_new_custom (GST_EVENT_CUSTOM_DOWNSTREAM_STICKY,
            gst_structure_new (
                SPEC_TUNING_EVENT, "center-frequency", G_TYPE_DOUBLE, self->tuning, NULL)));
  }
  return GST_PAD_PROBE_OK;
}

/* Every way to end passes here, including an EOS that the application sends. That is how a live
 * pipe is meant to end, but it leaves a file unfinished. */
static GstPadProbeReturn
tell_if_incomplete (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  GstRecordingSrc *self = data;
  const GstEventType type = GST_EVENT_TYPE (GST_PAD_PROBE_INFO_EVENT (info));
  if (type != GST_EVENT_EOS && type != GST_EVENT_SEGMENT_DONE)
    return GST_PAD_PROBE_OK;
  const char *reason = self->failure;
  if (!reason && self->reader)
    reason = spec_reader_get_shortfall (self->reader);
  if (!reason && !self->reached_end && !self->is_pipe)
    reason = "Reading was stopped before the end of the input.";
  GST_DEBUG_OBJECT (self, "ending: %s", reason ? reason : "all was read");
  if (reason)
    gst_pad_push_event (pad, spec_incomplete_event_new (reason));
  return GST_PAD_PROBE_OK;
}

static gboolean
convert (guint rate, GstFormat from, gint64 value, GstFormat to, gint64 *result)
{
  if (from == to || value == -1)
    *result = value;
  else if (from == GST_FORMAT_DEFAULT && to == GST_FORMAT_TIME)
    *result = to_time (value, rate);
  else if (from == GST_FORMAT_TIME && to == GST_FORMAT_DEFAULT)
    *result = to_samples (value, rate);
  else
    return FALSE;
  return TRUE;
}

static gboolean
query (GstBaseSrc *base, GstQuery *query)
{
  GstRecordingSrc *self = GST_RECORDING_SRC (base);
  GST_OBJECT_LOCK (self);
  const guint rate = self->info.rate;
  const gint64 length = self->length;
  GST_OBJECT_UNLOCK (self);

  GstFormat from, to;
  gint64 value, result;
  switch (GST_QUERY_TYPE (query)) {
    case GST_QUERY_DURATION:
      gst_query_parse_duration (query, &to, NULL);
      if (!rate || length < 0 || !convert (rate, GST_FORMAT_DEFAULT, length, to, &result))
        return FALSE;
      gst_query_set_duration (query, to, result);
      return TRUE;
    case GST_QUERY_CONVERT:
      gst_query_parse_convert (query, &from, &value, &to, NULL);
      if (!rate || !convert (rate, from, value, to, &result))
        return FALSE;
      gst_query_set_convert (query, from, value, to, result);
      return TRUE;
    default:
      return GST_BASE_SRC_CLASS (gst_recording_src_parent_class)->query (base, query);
  }
}

static void
set_property (GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
  GstRecordingSrc *self = GST_RECORDING_SRC (object);
  GST_OBJECT_LOCK (self);
  if (id == PROP_LOCATION) {
    g_free (self->location);
    self->location = g_value_dup_string (value);
  } else {
    spec_properties_set_choice (&self->choices, id, value);
  }
  GST_OBJECT_UNLOCK (self);
}

static void
get_property (GObject *object, guint id, GValue *value, GParamSpec *spec)
{
  GstRecordingSrc *self = GST_RECORDING_SRC (object);
  GST_OBJECT_LOCK (self);
  if (id == PROP_LOCATION)
    g_value_set_string (value, self->location);
  else if (id == PROP_IQ)
    g_value_set_boolean (value, self->info.is_iq);
  else if (id == PROP_CENTER_FREQUENCY)
    g_value_set_double (value, self->info.center_frequency);
  else
    spec_properties_get_choice (&self->choices, id, value);
  GST_OBJECT_UNLOCK (self);
}

static void
finalize (GObject *object)
{
  GstRecordingSrc *self = GST_RECORDING_SRC (object);
  g_free (self->location);
  g_free (self->path);
  spec_choices_clear (&self->choices);
  g_free (self->failure);
  G_OBJECT_CLASS (gst_recording_src_parent_class)->finalize (object);
}

static GstURIType
get_uri_type (GType type)
{
  return GST_URI_SRC;
}

static const char *const *
get_protocols (GType type)
{
  static const char *const protocols[] = {"file", NULL};
  return protocols;
}

static char *
get_uri (GstURIHandler *handler)
{
  g_autofree char *location = NULL;
  g_object_get (handler, "location", &location, NULL);
  if (!location || is_uri (location))
    return g_steal_pointer (&location);
  return *location && !g_str_equal (location, "-") ? gst_filename_to_uri (location, NULL) : NULL;
}

static gboolean
set_uri (GstURIHandler *handler, const char *uri, GError **error)
{
  if (gst_pad_is_active (GST_BASE_SRC_PAD (handler))) {
    g_set_error (error, GST_URI_ERROR, GST_URI_ERROR_BAD_STATE,
        "The URI cannot change while the input is open. Go to READY first.");
    return FALSE;
  }
  g_autofree char *path = dup_path_of_uri (uri, error);
  if (path)
    g_object_set (handler, "location", path, NULL);
  return path != NULL;
}

static void
init_uri_handler (gpointer interface, gpointer unused)
{
  GstURIHandlerInterface *handler = interface;
  handler->get_type = get_uri_type;
  handler->get_protocols = get_protocols;
  handler->get_uri = get_uri;
  handler->set_uri = set_uri;
}

static void
install_properties (GObjectClass *klass)
{
  const GParamFlags setting = G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_READY;
  const GParamFlags finding = G_PARAM_READABLE | G_PARAM_STATIC_STRINGS;
  g_object_class_install_property (klass, PROP_LOCATION,
      g_param_spec_string ("location", "Location",
          "A file, a folder of one recorder's files or a named pipe, as a path or a file:// URI, "
          "or - for standard input",
          NULL, setting));
  spec_properties_install_group (klass, SPEC_GROUP_READING);
  g_object_class_install_property (klass, PROP_IQ,
      g_param_spec_boolean (
          "iq", "I/Q", "Whether the open input says that it holds I and Q", FALSE, finding));
  g_object_class_install_property (klass, PROP_CENTER_FREQUENCY,
      g_param_spec_double ("center-frequency", "Centre frequency",
          "The frequency in Hz to which the open input says that it was tuned, or 0", -G_MAXDOUBLE,
          G_MAXDOUBLE, 0, finding));
}

static void
gst_recording_src_class_init (GstRecordingSrcClass *klass)
{
  GObjectClass *object = G_OBJECT_CLASS (klass);
  GstElementClass *element = GST_ELEMENT_CLASS (klass);
  GstBaseSrcClass *base = GST_BASE_SRC_CLASS (klass);
  GST_DEBUG_CATEGORY_INIT (recording_src_debug, "recordingsrc", 0, "Reading recordings");

  object->set_property = set_property;
  object->get_property = get_property;
  object->finalize = finalize;
  install_properties (object);
  gst_element_class_add_static_pad_template (element, &source_template);
  gst_element_class_set_static_metadata (element, "Recording source", "Source/File/Audio",
      "Reads the audio of a file, a pipe or a folder, whole and to the sample",
      "The gpuspectrogram authors");

  element->change_state = change_state;
  element->send_event = send_event;
  base->get_caps = get_caps;
  base->negotiate = negotiate;
  base->decide_allocation = decide_allocation;
  base->is_seekable = is_seekable;
  base->do_seek = do_seek;
  base->unlock = unlock;
  base->unlock_stop = unlock_stop;
  base->fill = fill;
  base->query = query;
}

static void
gst_recording_src_init (GstRecordingSrc *self)
{
  gst_base_src_set_format (GST_BASE_SRC (self), GST_FORMAT_TIME);
  gst_pad_add_probe (
      GST_BASE_SRC_PAD (self), GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, tell_if_incomplete, self, NULL);
  gst_pad_add_probe (GST_BASE_SRC_PAD (self), GST_PAD_PROBE_TYPE_BUFFER, tell_tuning, self, NULL);
}
