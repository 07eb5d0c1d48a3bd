/**
 * SECTION:element-spectrogramsink
 *
 * Writes spectra, or clips of them, as a NumPy array, with a JSON file beside it that says what the
 * numbers are. Both can be read at any moment, also after a crash.
 *
 * It does not sync to the clock by default. A split file, or one from a live source, is synced to
 * disk before it counts as complete. After a power cut, others hold what the system had saved.
 *
 * |[
 * gst-launch-1.0 recordingsrc location=speech.flac ! gpuspectrogram \
 *     ! spectrogramsink location=speech.npy
 * ]|
 */
#include <gst/base/gstbasesink.h>

#include "gst/elements/clip/format.h"
#include "gst/elements/clipped.h"
#include "gst/elements/elements.h"
#include "gst/lib/internal.h"
#include "io/series.h"

GST_DEBUG_CATEGORY_STATIC (spectrogram_sink_debug);
#define GST_CAT_DEFAULT spectrogram_sink_debug

static GstStaticPadTemplate sink_template = GST_STATIC_PAD_TEMPLATE ("sink", GST_PAD_SINK,
    GST_PAD_ALWAYS, GST_STATIC_CAPS (GPU_SPECTROGRAM_MEDIA_TYPE "; " SPEC_CLIP_CAPS));

enum {
  PROP_LOCATION = 1,
  PROP_SPLIT,
  PROP_SPLIT_TIME,
  PROP_FORMAT,
};

G_DECLARE_FINAL_TYPE (GstSpectrogramSink, gst_spectrogram_sink, GST, SPECTROGRAM_SINK, GstBaseSink)

struct _GstSpectrogramSink {
  GstBaseSink parent;

  /* Under the object lock. */
  char *location;
  gboolean location_is_new; /* the series has not been told of it */
  gboolean split;
  GstClockTime split_time;
  gboolean split_is_due; /* split-now has asked for one */
  SpecFileFormat format;
  char *first_error; /* of the pipeline; later ones usually follow from it */
  gboolean upstream_failed;

  GAsyncQueue *warnings; /* the texts of upstream's, on their way into the JSON */

  /* Under the base class's preroll lock, which the streaming thread holds. */
  SpecSeries *series;
  GstCaps *caps;
  GstEvent *clip_event;
  SpecContents *contents;   /* read from those two when first needed */
  GpuSpectrogramInfo *info; /* of the frames in `contents` */
  SpecClippedQueue clipped;
  gboolean run_has_ended;
  GstClockTime lost_time; /* the gaps that the pipeline's running time leaves out */
  GstBus *bus;            /* on which it watches for errors and warnings */
  char *reason;           /* why the result cannot be complete: the first that was given */
  gboolean failed;        /* the sink has posted an error of its own */
  gboolean finished;      /* the JSON file has its verdict, and no row has come since */
};

G_DEFINE_TYPE (GstSpectrogramSink, gst_spectrogram_sink, GST_TYPE_BASE_SINK)
GST_ELEMENT_REGISTER_DEFINE (
    spectrogramsink, "spectrogramsink", GST_RANK_NONE, gst_spectrogram_sink_get_type ());

/* `pad` is fed by an element, or by the ghost pad of a bin that it is inside. */
static gboolean
add_feeder (GstElement *element, GstPad *pad, gpointer found)
{
  g_autoptr (GstPad) peer = gst_pad_get_peer (pad);
  g_autoptr (GstObject) feeder = peer ? gst_object_get_parent (GST_OBJECT (peer)) : NULL;
  if (feeder && !g_ptr_array_find (found, feeder, NULL))
    g_ptr_array_add (found, g_steal_pointer (&feeder));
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
  GstSpectrogramSink *self = data;
  g_autoptr (GError) error = NULL;
  gst_message_parse_error (message, &error, NULL);
  const gboolean upstream = message->src && is_upstream (message->src, GST_ELEMENT (self));

  GST_OBJECT_LOCK (self);
  if (!self->first_error && error)
    self->first_error = g_strdup (error->message);
  self->upstream_failed |= upstream;
  GST_OBJECT_UNLOCK (self);
}

/* Those about the stream and its clock tell of the audio. Others are about settings or the GPU. */
static void
on_warning (GstBus *bus, GstMessage *message, gpointer data)
{
  GstSpectrogramSink *self = data;
  g_autoptr (GError) warning = NULL;
  gst_message_parse_warning (message, &warning, NULL);
  if (warning && message->src &&
      (warning->domain == GST_STREAM_ERROR ||
          g_error_matches (warning, GST_CORE_ERROR, GST_CORE_ERROR_CLOCK)) &&
      is_upstream (message->src, GST_ELEMENT (self)))
    g_async_queue_push (self->warnings, g_strdup (warning->message));
}

static void
record_warnings (GstSpectrogramSink *self)
{
  for (char *text; (text = g_async_queue_try_pop (self->warnings)); g_free (text))
    if (self->series)
      spec_series_add_warning (self->series, text);
}

/* Sources send EOS after an error too, and a stock element tells nobody but the bus. The handler
 * holds a reference to the sink, since it may still run when it is disconnected. */
static void
watch_bus (GstSpectrogramSink *self)
{
  g_autoptr (GstElement) pipeline = spec_element_get_outermost (GST_ELEMENT (self));
  self->bus = gst_element_get_bus (pipeline);
  if (!self->bus)
    return;
  gst_bus_enable_sync_message_emission (self->bus);
  g_signal_connect_data (self->bus, "sync-message::error", G_CALLBACK (on_error),
      gst_object_ref (self), (GClosureNotify) G_CALLBACK (gst_object_unref), 0);
  g_signal_connect_data (self->bus, "sync-message::warning", G_CALLBACK (on_warning),
      gst_object_ref (self), (GClosureNotify) G_CALLBACK (gst_object_unref), 0);
}

/* With `only_from_upstream`, it counts only if an element that feeds the sink has posted one. */
static char *
dup_first_error (GstSpectrogramSink *self, gboolean only_from_upstream)
{
  GST_OBJECT_LOCK (self);
  char *text = self->upstream_failed || !only_from_upstream ? g_strdup (self->first_error) : NULL;
  GST_OBJECT_UNLOCK (self);
  return text;
}

static void
announce_file (gpointer data, const SpecResult *result, const char *reason)
{
  GstSpectrogramSink *self = data;
  GST_INFO_OBJECT (
      self, "finished %s: %s", spec_result_get_path (result), reason ? reason : "it is complete");
  g_autofree char *shape = spec_result_dup_shape (result);
  g_autofree char *dimensions = spec_result_dup_dimensions (result);
  GstStructure *news = gst_structure_new ("spectrogramsink-file", "shape", G_TYPE_STRING, shape,
      "dimensions", G_TYPE_STRING, dimensions, "complete", G_TYPE_BOOLEAN, !reason, NULL);

  /* A structure takes only valid UTF-8, which a file's name need not be. */
  const char *texts[][2] = {{"location", spec_result_get_path (result)}, {"reason", reason}};
  for (guint i = 0; i < G_N_ELEMENTS (texts) && texts[i][1]; i++) {
    g_autofree char *valid = g_utf8_make_valid (texts[i][1], -1);
    gst_structure_set (news, texts[i][0], G_TYPE_STRING, valid, NULL);
  }
  gst_element_post_message (GST_ELEMENT (self), gst_message_new_element (GST_OBJECT (self), news));
}

/* A capture cannot be made again, so it is worth waiting for the disk. */
static gboolean
is_capture (GstSpectrogramSink *self)
{
  g_autoptr (GstQuery) query = gst_query_new_latency ();
  gboolean is_live = FALSE;
  if (gst_pad_peer_query (GST_BASE_SINK_PAD (self), query))
    gst_query_parse_latency (query, &is_live, NULL, NULL);
  return is_live;
}

/* Gives the open file the clipped samples that no row has taken. They wait if there is none. */
static void
record_clipped_rest (GstSpectrogramSink *self)
{
  SpecResult *result = self->series ? spec_series_get_result (self->series) : NULL;
  if (!result || self->clipped.channels == 0)
    return;
  const SpecClipped rest = spec_clipped_queue_take (
      &self->clipped, spec_frame_period (1, 1, 0, 0), GST_CLOCK_TIME_NONE, 1, 1);
  spec_result_add_clipped (result, &rest, 1);
}

static gboolean
finish_file (GstSpectrogramSink *self, GError **error)
{
  g_autofree char *reason = self->reason ? g_strdup (self->reason) : dup_first_error (self, TRUE);
  const gboolean is_empty = self->caps && !spec_series_has_rows (self->series);
  record_warnings (self);
  record_clipped_rest (self);
  if (is_empty) {
    spec_series_add_warning (self->series, SPEC_EMPTY_RESULT_WARNING);
    GST_ELEMENT_WARNING (self, STREAM, FAILED, (SPEC_EMPTY_RESULT_WARNING), (NULL));
  }
  return self->finished = spec_series_finish (self->series, reason, is_capture (self), error);
}

/* A value of a type that JSON lacks, such as a fraction, is written as GStreamer spells it. */
static json_object *
fields_to_json (const GstStructure *fields)
{
  json_object *object = json_object_new_object ();
  for (gint i = 0; i < gst_structure_n_fields (fields); i++) {
    const char *name = gst_structure_nth_field_name (fields, i);
    const GValue *value = gst_structure_get_value (fields, name);
    /* It is no setting, and the other ways to a result do not write it. */
    if (g_str_equal (name, "channel-mask"))
      continue;
    g_autofree char *valid_name = g_utf8_make_valid (name, -1);
    if (!spec_json_set_value (object, valid_name, value)) {
      g_autofree char *text = gst_value_serialize (value);
      spec_json_set_text (object, valid_name, text);
    }
  }
  return object;
}

static SpecContents *
refuse_tensors (GError **error)
{
  g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
      "These tensors are not as spectrogramclip made them: write them with filesink instead.");
  return NULL;
}

/* Tensor caps say too little, so spectrogramclip sends the rest in an event. */
static SpecContents *
read_contents (GstSpectrogramSink *self, GError **error)
{
  const gboolean clips =
      !gst_structure_has_name (gst_caps_get_structure (self->caps, 0), GPU_SPECTROGRAM_MEDIA_TYPE);
  SpecClipFormat clip = {0};
  g_autoptr (GstCaps) caps = NULL;
  if (!clips)
    caps = gst_caps_ref (self->caps);
  else if (!self->clip_event || !(caps = spec_clip_event_parse (self->clip_event, &clip)))
    return refuse_tensors (error);
  gpu_spectrogram_info_free (self->info);
  self->info = gpu_spectrogram_info_new_from_caps (caps, error);
  if (!self->info)
    return NULL;

  json_object *clip_settings = NULL;
  if (clips) {
    g_autoptr (GstCaps) promised = spec_clip_format_to_caps (&clip, self->info);
    if (!gst_caps_is_subset (self->caps, promised))
      return refuse_tensors (error);
    clip_settings = fields_to_json (gst_event_get_structure (self->clip_event));
    json_object_object_del (clip_settings, "caps");
  }
  const SpecFrameDescription frames = spec_info_describe_frames (self->info);
  return spec_contents_new (&frames, fields_to_json (gst_caps_get_structure (caps, 0)),
      clips ? &clip : NULL, clip_settings);
}

/* Caps count only once a buffer or EOS follows them: a whole-run clip's first caps are a guess. */
static gboolean
apply_caps (GstSpectrogramSink *self, GError **error)
{
  if (self->contents)
    return TRUE;
  if (!self->caps) {
    g_set_error (error, GST_CORE_ERROR, GST_CORE_ERROR_NEGOTIATION,
        "A buffer came without caps, so its shape is unknown.");
    return FALSE;
  }
  self->contents = read_contents (self, error);
  return self->contents != NULL;
}

/* Gives an error of the writer GStreamer's code, and the advice that suits only this element. */
static GError *
translate_error (const GError *error)
{
  static const GstResourceError codes[] = {
      [SPEC_OUTPUT_ERROR_OPEN] = GST_RESOURCE_ERROR_OPEN_WRITE,
      [SPEC_OUTPUT_ERROR_BUSY] = GST_RESOURCE_ERROR_BUSY,
      [SPEC_OUTPUT_ERROR_WRITE] = GST_RESOURCE_ERROR_WRITE,
      [SPEC_OUTPUT_ERROR_NO_SPACE] = GST_RESOURCE_ERROR_NO_SPACE_LEFT,
      [SPEC_OUTPUT_ERROR_NAME] = GST_RESOURCE_ERROR_SETTINGS,
  };
  if (error->domain != SPEC_OUTPUT_ERROR)
    return g_error_copy (error);
  if ((guint) error->code < G_N_ELEMENTS (codes))
    return g_error_new_literal (GST_RESOURCE_ERROR, codes[error->code], error->message);
  return g_error_new (GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT, "%s %s", error->message,
      error->code == SPEC_OUTPUT_ERROR_SHAPE
          ? "With split=true and a %d in location, each shape gets its own file."
          : "Use format=npy.");
}

static gboolean
fail (GstSpectrogramSink *self, const GError *cause)
{
  g_autoptr (GError) error = translate_error (cause);
  if (!self->failed)
    SPEC_POST_ERROR (self, error);
  self->failed = TRUE;
  if (!self->reason)
    self->reason = g_strdup (error->message);
  return FALSE;
}

/* Says in the JSON file why the stream stopped without EOS. If that fails too, the file still says
 * that it is not complete. */
static void
explain_early_stop (GstSpectrogramSink *self)
{
  g_autofree char *reason = self->reason ? g_strdup (self->reason) : dup_first_error (self, FALSE);
  GST_INFO_OBJECT (self, "stopped without EOS: %s", reason ? reason : "no error was seen");
  spec_series_finish (self->series,
      reason ? reason : "The pipeline was stopped before the stream ended.", is_capture (self),
      NULL);
}

static gboolean
holds_earlier_result (const GstSpectrogramSink *self)
{
  const SpecResult *result = spec_series_get_result (self->series);
  return result && spec_result_holds_earlier (result);
}

static void
close_files (GstSpectrogramSink *self)
{
  record_warnings (self);
  if (self->series && !self->finished && !holds_earlier_result (self))
    explain_early_stop (self);
  if (self->bus) {
    g_signal_handlers_disconnect_by_data (self->bus, self);
    gst_bus_disable_sync_message_emission (self->bus);
    gst_clear_object (&self->bus);
  }
  spec_clipped_queue_clear (&self->clipped);
  g_clear_pointer (&self->reason, g_free);
  g_clear_pointer (&self->series, spec_series_close);
  g_clear_pointer (&self->contents, spec_contents_unref);
  g_clear_pointer (&self->info, gpu_spectrogram_info_free);
  gst_clear_caps (&self->caps);
  gst_clear_event (&self->clip_event);
}

/* The sink does not choose a format by the name, as some tools do. */
static void
warn_of_other_ending (GstSpectrogramSink *self, const char *location, SpecFileFormat format)
{
  if (format == SPEC_FILE_FORMAT_NPY &&
      g_regex_match_simple (
          "[^/]\\.(?!npy$)[a-z][a-z0-9]*$", location, G_REGEX_CASELESS | G_REGEX_RAW, 0)) {
    g_autofree char *name = g_filename_display_name (location);
    GST_ELEMENT_WARNING (self, RESOURCE, SETTINGS,
        ("spectrogramsink writes a NumPy array (.npy), whatever the name \"%s\" suggests. "
         "With format=csv it writes CSV.",
            name),
        (NULL));
  }
}

static gboolean
start_files (GstSpectrogramSink *self)
{
  GST_OBJECT_LOCK (self);
  g_autofree char *location = g_strdup (self->location);
  const SpecSeriesOptions options = {
      self->format, self->split, self->split_time, announce_file, self};
  self->location_is_new = self->split_is_due = FALSE;
  g_clear_pointer (&self->first_error, g_free);
  self->upstream_failed = FALSE;
  GST_OBJECT_UNLOCK (self);
  self->failed = self->finished = FALSE;
  watch_bus (self);

  g_autoptr (GError) error = NULL;
  if (!location || !*location) {
    error = g_error_new (GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND,
        "No file to write: set location, as in location=spectra.npy.");
  } else if ((self->series = spec_series_open (location, &options, &error))) {
    warn_of_other_ending (self, location, options.format);
    return TRUE;
  }
  return fail (self, error);
}

/* Acts on a new location, and on split-now. A bad location must not end a capture. */
static gboolean
follow_application (GstSpectrogramSink *self, GError **error)
{
  GST_OBJECT_LOCK (self);
  g_autofree char *location = self->location_is_new ? g_strdup (self->location) : NULL;
  const gboolean splits = self->split_is_due;
  self->location_is_new = self->split_is_due = FALSE;
  GST_OBJECT_UNLOCK (self);

  g_autoptr (GError) cause = NULL;
  if (location && *location && !spec_series_set_location (self->series, location, &cause))
    GST_ELEMENT_WARNING (
        self, RESOURCE, SETTINGS, ("%s The earlier location stays.", cause->message), (NULL));
  record_warnings (self);
  return !splits || spec_series_split (self->series, error);
}

static void
split_between_buffers (GstElement *element, gpointer data)
{
  GstSpectrogramSink *self = GST_SPECTROGRAM_SINK (element);
  g_autoptr (GError) error = NULL;
  GST_BASE_SINK_PREROLL_LOCK (self);
  if (self->series && !self->failed && !self->finished && !follow_application (self, &error))
    fail (self, error);
  GST_BASE_SINK_PREROLL_UNLOCK (self);
}

/* The next buffer may be a minute away, so another thread ends the file if that comes first. The
 * caller cannot, since it may be a probe or a bus handler that holds the lock. */
static void
split_now (GstSpectrogramSink *self)
{
  GST_OBJECT_LOCK (self);
  self->split_is_due = TRUE;
  GST_OBJECT_UNLOCK (self);
  /* GStreamer 1.28 has another name for this. */
  G_GNUC_BEGIN_IGNORE_DEPRECATIONS
  gst_element_call_async (GST_ELEMENT (self), split_between_buffers, NULL, NULL);
  G_GNUC_END_IGNORE_DEPRECATIONS
}

/* The files are open from PAUSED up, so that a pipeline in READY can be given a new location. */
static GstStateChangeReturn
gst_spectrogram_sink_change_state (GstElement *element, GstStateChange transition)
{
  GstSpectrogramSink *self = GST_SPECTROGRAM_SINK (element);
  const gboolean starting = transition == GST_STATE_CHANGE_READY_TO_PAUSED;
  gboolean can_change = TRUE;
  if (starting) {
    GST_BASE_SINK_PREROLL_LOCK (self);
    can_change = start_files (self);
    GST_BASE_SINK_PREROLL_UNLOCK (self);
  }
  const GstStateChangeReturn result = can_change
      ? GST_ELEMENT_CLASS (gst_spectrogram_sink_parent_class)->change_state (element, transition)
      : GST_STATE_CHANGE_FAILURE;
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY ||
      (starting && result == GST_STATE_CHANGE_FAILURE)) {
    GST_BASE_SINK_PREROLL_LOCK (self);
    close_files (self);
    GST_BASE_SINK_PREROLL_UNLOCK (self);
  }
  return result;
}

static gboolean
gst_spectrogram_sink_set_caps (GstBaseSink *sink, GstCaps *caps)
{
  GstSpectrogramSink *self = GST_SPECTROGRAM_SINK (sink);
  if (gst_structure_has_name (gst_caps_get_structure (caps, 0), GPU_SPECTROGRAM_MEDIA_TYPE)) {
    g_autoptr (GError) error = NULL;
    g_autoptr (GpuSpectrogramInfo) info = gpu_spectrogram_info_new_from_caps (caps, &error);
    if (!info)
      return fail (self, error);
  }
  gst_caps_replace (&self->caps, caps);
  g_clear_pointer (&self->contents, spec_contents_unref);
  return TRUE;
}

static gint64
to_signed (GstClockTime time, GstClockTime earlier_by)
{
  return time <= G_MAXINT64 ? (gint64) time - (gint64) earlier_by : SPEC_UNKNOWN_TIME;
}

static SpecRowTimes
read_times (GstSpectrogramSink *self, GstBuffer *buffer, guint frames)
{
  const GstSegment *segment = &GST_BASE_SINK (self)->segment;
  const gboolean in_time = segment->format == GST_FORMAT_TIME;
  const GstClockTime pts = GST_BUFFER_PTS (buffer);

  /* An interval that starts before the segment has a later timestamp and a shorter duration. */
  const GstClockTime whole = pts <= segment->start ? frames * self->info->average_time : 0;
  const GstClockTime cut_off = whole - MIN (GST_BUFFER_DURATION (buffer), whole);
  const GstClockTime running =
      in_time ? gst_segment_to_running_time (segment, GST_FORMAT_TIME, pts) : pts;
  return (SpecRowTimes){
      .stream = to_signed (
          in_time ? gst_segment_to_stream_time (segment, GST_FORMAT_TIME, pts) : pts, cut_off),
      .running = to_signed (spec_time_add (running, self->lost_time), cut_off),
      .utc = to_signed (gpu_spectrogram_buffer_get_utc (buffer), 0),
      .audio = to_signed (gpu_spectrogram_buffer_get_audio_time (buffer), 0),
  };
}

/* A clip's offsets span its real frames. */
static gboolean
count_clip (const SpecContents *contents, GstBuffer *buffer, SpecRows *rows, GError **error)
{
  const gsize bytes = gst_buffer_get_size (buffer);
  const guint64 span = GST_BUFFER_OFFSET_END (buffer) - GST_BUFFER_OFFSET (buffer);
  const gint64 audio_frames = gpu_spectrogram_buffer_get_audio_frames (buffer);
  rows->count = bytes > 0;
  rows->real_frames = span > 0 ? MIN (span, contents->clip.frames) : contents->clip.frames;
  rows->audio_frames = audio_frames < 0 ? rows->real_frames : audio_frames;
  if (bytes == 0 || bytes == contents->row_bytes)
    return TRUE;
  g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
      "A buffer of %zu bytes is not one clip: the caps make a clip %zu bytes.", bytes,
      contents->row_bytes);
  return FALSE;
}

static gboolean
write_buffer (GstSpectrogramSink *self, GstBuffer *buffer, GError **error)
{
  SpecRows rows = {.starts_run = self->run_has_ended};
  if (self->contents->clip.frames ? !count_clip (self->contents, buffer, &rows, error)
                                  : !gpu_spectrogram_info_count_frames (self->info,
                                        gst_buffer_get_size (buffer), &rows.count, error))
    return FALSE;
  GstMapInfo map;
  if (!gst_buffer_map (buffer, &map, GST_MAP_READ)) {
    g_set_error (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_READ, "A buffer cannot be read.");
    return FALSE;
  }
  rows.values = map.data;
  rows.times = read_times (self, buffer, MAX (rows.real_frames, 1));
  /* Where clips overlap, a clip stands for the frames up to the next one. */
  const SpecClipFormat *clip = &self->contents->clip;
  const guint frames = rows.real_frames < clip->frames ? rows.real_frames : MAX (clip->step, 1);
  rows.clipped = spec_clipped_queue_take (
      &self->clipped, self->contents->frames.period, GST_BUFFER_PTS (buffer), rows.count, frames);
  self->run_has_ended = FALSE;
  const gboolean written = spec_series_write (self->series, self->contents, &rows, error);
  gst_buffer_unmap (buffer, &map);
  return written;
}

static GstFlowReturn
gst_spectrogram_sink_render (GstBaseSink *sink, GstBuffer *buffer)
{
  GstSpectrogramSink *self = GST_SPECTROGRAM_SINK (sink);
  if (self->failed)
    return GST_FLOW_ERROR;

  self->run_has_ended |= GST_BUFFER_IS_DISCONT (buffer);
  g_autoptr (GError) error = NULL;
  if (follow_application (self, &error) && apply_caps (self, &error) &&
      write_buffer (self, buffer, &error)) {
    self->finished &= gst_buffer_get_size (buffer) == 0;
    return GST_FLOW_OK;
  }
  self->finished = FALSE;
  fail (self, error);
  return GST_FLOW_ERROR;
}

static gboolean
handle_eos (GstSpectrogramSink *self)
{
  if (self->failed)
    return FALSE;
  g_autofree char *upstream_error = dup_first_error (self, TRUE);
  if (holds_earlier_result (self) && (upstream_error || (self->reason && !self->caps))) {
    GST_INFO_OBJECT (self, "the stream failed before its first row, so the earlier result stays");
    return TRUE;
  }
  /* An empty array takes its shape from the caps. */
  SpecResult *result = spec_series_get_result (self->series);
  const gboolean needs_shape = self->caps && result && !spec_result_get_contents (result);
  g_autoptr (GError) error = NULL;
  if (needs_shape &&
      !(apply_caps (self, &error) && spec_result_set_contents (result, self->contents, &error)))
    return fail (self, error);
  return finish_file (self, &error) || fail (self, error);
}

/* Padding stamps frames past the end of the audio, where the base class would drop them. */
static GstEvent *
remove_segment_stop (GstEvent *event)
{
  GstSegment segment;
  gst_event_copy_segment (event, &segment);
  if (segment.rate < 0)
    return event;
  segment.stop = GST_CLOCK_TIME_NONE;
  GstEvent *open_ended = gst_event_new_segment (&segment);
  gst_event_set_seqnum (open_ended, gst_event_get_seqnum (event));
  gst_event_unref (event);
  return open_ended;
}

/* The base class has no segment at the start and after a flush, where running time begins anew. */
static void
count_lost_time (GstSpectrogramSink *self, GstEvent *event)
{
  GstSegment last = GST_BASE_SINK (self)->segment, next;
  gst_event_copy_segment (event, &next);
  last.position = next.position; /* the base class moves it with each buffer */
  const GstClockTime gap = spec_segment_find_gap (&last, &next);
  self->run_has_ended |= gap != 0; /* a new stop alone only makes room for padding */
  if (gap != 0 && self->clipped.entries.length > 0)
    record_clipped_rest (self);
  if (last.format != GST_FORMAT_TIME)
    self->lost_time = 0;
  else if (GST_CLOCK_TIME_IS_VALID (gap))
    self->lost_time = spec_time_add (self->lost_time, gap);
}

static gboolean
gst_spectrogram_sink_event (GstBaseSink *sink, GstEvent *event)
{
  GstSpectrogramSink *self = GST_SPECTROGRAM_SINK (sink);
  const char *reason = spec_incomplete_event_get_reason (event);
  if (reason) {
    GST_INFO_OBJECT (self, "the stream lacks some of its input: %s", reason);
    if (!self->reason)
      self->reason = g_strdup (reason);
    spec_series_fall_short (self->series, reason);
  } else if (spec_is_clipped_event (event)) {
    spec_clipped_queue_add (&self->clipped, event);
    if (spec_clipped_queue_has_rest (&self->clipped))
      record_clipped_rest (self);
  } else if (GST_EVENT_TYPE (event) == GST_EVENT_FLUSH_STOP) {
    spec_clipped_queue_clear (&self->clipped);
  } else if (GST_EVENT_TYPE (event) == GST_EVENT_SEGMENT) {
    event = remove_segment_stop (event);
    count_lost_time (self, event);
  } else if (GST_EVENT_TYPE (event) == GST_EVENT_EOS && !handle_eos (self)) {
    gst_event_unref (event);
    return FALSE;
  } else if (GST_EVENT_TYPE (event) == GST_EVENT_CUSTOM_DOWNSTREAM_STICKY &&
      gst_event_has_name (event, SPEC_CLIP_EVENT)) {
    gst_event_replace (&self->clip_event, event);
    g_clear_pointer (&self->contents, spec_contents_unref);
  }
  return GST_BASE_SINK_CLASS (gst_spectrogram_sink_parent_class)->event (sink, event);
}

static gboolean
gst_spectrogram_sink_query (GstBaseSink *sink, GstQuery *query)
{
  return spec_is_clipped_query (query) ||
      GST_BASE_SINK_CLASS (gst_spectrogram_sink_parent_class)->query (sink, query);
}

static void
gst_spectrogram_sink_set_property (
    GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GstSpectrogramSink *self = GST_SPECTROGRAM_SINK (object);
  GST_OBJECT_LOCK (self);
  if (id == PROP_LOCATION) {
    g_free (self->location);
    self->location = g_value_dup_string (value);
    self->location_is_new = TRUE;
  } else if (id == PROP_SPLIT) {
    self->split = g_value_get_boolean (value);
  } else if (id == PROP_SPLIT_TIME) {
    self->split_time = g_value_get_uint64 (value);
  } else {
    self->format = g_value_get_enum (value);
  }
  GST_OBJECT_UNLOCK (self);
}

static void
gst_spectrogram_sink_get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GstSpectrogramSink *self = GST_SPECTROGRAM_SINK (object);
  GST_OBJECT_LOCK (self);
  if (id == PROP_LOCATION)
    g_value_set_string (value, self->location);
  else if (id == PROP_SPLIT)
    g_value_set_boolean (value, self->split);
  else if (id == PROP_SPLIT_TIME)
    g_value_set_uint64 (value, self->split_time);
  else
    g_value_set_enum (value, self->format);
  GST_OBJECT_UNLOCK (self);
}

static void
gst_spectrogram_sink_finalize (GObject *object)
{
  g_free (GST_SPECTROGRAM_SINK (object)->location);
  g_free (GST_SPECTROGRAM_SINK (object)->first_error);
  g_async_queue_unref (GST_SPECTROGRAM_SINK (object)->warnings);
  G_OBJECT_CLASS (gst_spectrogram_sink_parent_class)->finalize (object);
}

static void
gst_spectrogram_sink_class_init (GstSpectrogramSinkClass *klass)
{
  GObjectClass *object_class = G_OBJECT_CLASS (klass);
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);
  GstBaseSinkClass *sink_class = GST_BASE_SINK_CLASS (klass);
  GST_DEBUG_CATEGORY_INIT (spectrogram_sink_debug, "spectrogramsink", 0, "Spectra to NumPy files");

  object_class->set_property = gst_spectrogram_sink_set_property;
  object_class->get_property = gst_spectrogram_sink_get_property;
  object_class->finalize = gst_spectrogram_sink_finalize;
  const GParamFlags flags = G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_READY;
  g_object_class_install_property (object_class, PROP_LOCATION,
      g_param_spec_string ("location", "Location",
          "The file to write; a .json file goes beside it. A change acts at the next split", NULL,
          G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_PLAYING));
  g_object_class_install_property (object_class, PROP_SPLIT,
      g_param_spec_boolean ("split", "Split",
          "Start the next file when the shape or the settings change; location then holds {utc} "
          "for the file's first time or %d for its number, and %% for a percent sign",
          FALSE, flags));
  g_object_class_install_property (object_class, PROP_SPLIT_TIME,
      g_param_spec_uint64 ("split-time", "Split time",
          "As split, and also start the next file at each multiple of so many nanoseconds on the "
          "clock (0 = never)",
          0, G_MAXINT64, 0, flags));
  static const GEnumValue formats[] = {
      {SPEC_FILE_FORMAT_NPY, "A NumPy array", "npy"},
      {SPEC_FILE_FORMAT_CSV, "Text, with a line for each frame and channel", "csv"},
      {0},
  };
  g_object_class_install_property (object_class, PROP_FORMAT,
      g_param_spec_enum ("format", "Format", "How the numbers are stored",
          g_enum_register_static ("GstSpectrogramSinkFormat", formats), SPEC_FILE_FORMAT_NPY,
          flags));

  /**
   * GstSpectrogramSink::split-now:
   *
   * Finishes the open file. The next row starts another.
   */
  g_signal_new_class_handler ("split-now", G_TYPE_FROM_CLASS (klass),
      G_SIGNAL_RUN_LAST | G_SIGNAL_ACTION, G_CALLBACK (split_now), NULL, NULL, NULL, G_TYPE_NONE,
      0);

  element_class->change_state = gst_spectrogram_sink_change_state;
  gst_element_class_add_static_pad_template (element_class, &sink_template);
  gst_element_class_set_static_metadata (element_class, "Spectrogram file sink", "Sink/File",
      "Writes spectra as a NumPy array, with their settings and times as JSON",
      "The gpuspectrogram authors");

  sink_class->set_caps = gst_spectrogram_sink_set_caps;
  sink_class->render = gst_spectrogram_sink_render;
  sink_class->query = gst_spectrogram_sink_query;
  sink_class->event = gst_spectrogram_sink_event;
}

static void
gst_spectrogram_sink_init (GstSpectrogramSink *self)
{
  self->warnings = g_async_queue_new_full (g_free);
  gst_base_sink_set_sync (GST_BASE_SINK (self), FALSE);
  /* A kept buffer would be missing from upstream's pool. */
  gst_base_sink_set_last_sample_enabled (GST_BASE_SINK (self), FALSE);
}
