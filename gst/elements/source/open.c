/* A reader of what GStreamer's decoders give. Samples are counted, and timestamps are only looked
 * at to warn of holes. So a seek jumps only where the packets before it can be counted, and
 * otherwise decodes its way there. */
#include "gst/elements/source/open.h"

#include "gst/elements/source/container.h"
#include "gst/elements/source/decoding.h"
#include "gst/elements/source/formats.h"
#include "gst/elements/source/jump/jump.h"
#include "gst/elements/source/mp4-pcm.h"
#include "gst/elements/source/opus-track.h"
#include "io/reader/decoder.h"
#include "io/reader/times.h"

/* Decoding this far is quicker than starting the decoders again. */
#define SHORTEST_JUMP_SECONDS 5

typedef struct {
  SpecReader reader;
  SpecDecoding *decoding; /* NULL at the end */
  gboolean hung;
  GError *failure;               /* the decoders' error, which ended the stream */
  SpecContainerState pipe_state; /* when the stream ended */

  gboolean is_continuous; /* a hole in the timestamps is damage */
  SpecMp4Plan mp4;
  gint64 decoded; /* samples so far, before they are trimmed */
  GstAudioInfo incoming;
  GstAudioInfo stored; /* in the adapter */
  SpecCodec *opus;
  GstSegment segment;
  GstAdapter *adapter;
  gint64 counted;         /* samples put in the adapter so far */
  GstClockTime next_time; /* the timestamp that would follow without a hole */

  SpecJump *jump;       /* NULL until a seek needs it */
  gboolean cannot_jump; /* in this file */
  /* The pass is being checked by the jump, and its audio is only counted. */
  gboolean is_checking;
  SpecJumpVerdict verdict;
} Decoded;

static void
clear_opus (Decoded *self)
{
  if (self->opus)
    self->opus->free (self->opus);
  self->opus = NULL;
}

static void
stop (Decoded *self)
{
  if (self->decoding) {
    self->pipe_state = spec_decoding_get_pipe_state (self->decoding);
    self->hung |= !spec_decoding_stop (g_steal_pointer (&self->decoding));
  }
  clear_opus (self);
}

static void
start (Decoded *self, const SpecEntry *entry)
{
  stop (self);
  self->is_checking = entry->announced_packets > 0;
  g_clear_error (&self->failure);
  gst_adapter_clear (self->adapter);
  gst_segment_init (&self->segment, GST_FORMAT_TIME);
  self->counted = self->decoded = 0;
  self->next_time = GST_CLOCK_TIME_NONE;
  if (!self->hung)
    self->decoding = spec_decoding_start (self->reader.bytes, entry);
}

static void
start_at_beginning (Decoded *self)
{
  start (self, &(SpecEntry){.patches = self->mp4.patches});
}

/* A decoder that starts in the middle may fail on its first packets. */
static void
report_damage (Decoded *self)
{
  if (!self->is_checking)
    spec_reader_report_damage (&self->reader, self->counted);
}

static void
take_caps (Decoded *self, GstCaps *caps)
{
  spec_parse_audio_caps (caps, &self->incoming);
  clear_opus (self);
  if (gst_structure_has_name (gst_caps_get_structure (caps, 0), "audio/x-opus") &&
      (self->opus = spec_opus_track_new (caps, self->reader.info.rate))) {
    if (self->mp4.first > 0)
      self->opus->delay = 0;
    g_autoptr (GstCaps) decoded = spec_make_audio_caps (&(SpecReaderInfo){
        .format = SPEC_FORMAT_F32, .rate = self->opus->rate, .channels = self->opus->channels});
    spec_parse_audio_caps (decoded, &self->incoming);
  }
  if (!self->incoming.finfo) {
    self->failure = g_error_new (
        GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT, "Its audio has no valid rate or format.");
    stop (self);
  }
}

static void
look_for_hole (Decoded *self, GstClockTime time, gint64 count)
{
  const GstClockTime shortest = SPEC_SHORTEST_HOLE_SECONDS * GST_SECOND;
  if (GST_CLOCK_TIME_IS_VALID (time) && GST_CLOCK_TIME_IS_VALID (self->next_time) &&
      time > self->next_time + shortest && !self->reader.shortfall && !self->is_checking) {
    if (self->is_continuous)
      spec_reader_report_damage (&self->reader, self->counted);
    else
      spec_reader_report_hole (&self->reader, self->counted);
  }
  self->next_time = GST_CLOCK_TIME_IS_VALID (time)
      ? time + gst_util_uint64_scale_int (count, GST_SECOND, self->incoming.rate)
      : GST_CLOCK_TIME_NONE;
}

/* The first audio that is kept sets the format, since some decoders correct their first caps. */
static gboolean
accept_format (Decoded *self)
{
  SpecReaderInfo *info = &self->reader.info;
  const GstAudioInfo *incoming = &self->incoming;
  if (!self->stored.finfo) {
    self->stored = *incoming;
    info->format = spec_format_from_gst (incoming->finfo);
    info->rate = incoming->rate;
    info->channels = incoming->channels;
    info->encoding = "GStreamer";
  }
  if (incoming->finfo == self->stored.finfo && incoming->rate == self->stored.rate &&
      incoming->channels == self->stored.channels)
    return TRUE;
  spec_reader_report_change (&self->reader, self->counted, incoming->rate, incoming->channels);
  stop (self);
  return FALSE;
}

static void
take_buffer (Decoded *self, GstBuffer *buffer)
{
  const GstAudioInfo *incoming = &self->incoming;
  g_autoptr (GstBuffer) audio = !incoming->finfo ? NULL
      : self->opus ? spec_opus_track_decode (self->opus, &self->segment, buffer)
                   : spec_interleave (incoming, buffer);
  if (!audio) {
    report_damage (self);
    return;
  }
  const gint64 count = gst_buffer_get_size (audio) / incoming->bpf;
  look_for_hole (self, GST_BUFFER_PTS (audio), count);

  const gint64 first =
      spec_mp4_to_samples (&self->mp4, self->mp4.first, incoming->rate) - self->decoded;
  const gint64 most = spec_mp4_to_samples (&self->mp4, self->mp4.count, incoming->rate);
  const gint64 end = most ? CLAMP (first + most, 0, count) : count;
  const gint64 kept = end - CLAMP (first, 0, end);
  self->decoded += count;
  if (self->is_checking || (kept == 0 && (count > 0 || self->counted == 0)) ||
      !accept_format (self))
    return;
  self->counted += kept;
  /* A demuxer may split a sample between two buffers, so an untrimmed one is passed whole. */
  gst_adapter_push (self->adapter,
      kept == count ? gst_buffer_ref (audio)
                    : gst_buffer_copy_region (audio, GST_BUFFER_COPY_MEMORY,
                          (end - kept) * incoming->bpf, kept * incoming->bpf));
}

static void
take_event (Decoded *self, GstEvent *event)
{
  GstCaps *caps = NULL;
  if (GST_EVENT_TYPE (event) == GST_EVENT_CAPS) {
    gst_event_parse_caps (event, &caps);
    take_caps (self, caps);
  } else if (GST_EVENT_TYPE (event) == GST_EVENT_SEGMENT) {
    gst_event_copy_segment (event, &self->segment);
  } else {
    stop (self);
  }
}

static void
take_message (Decoded *self, GstMessage *message)
{
  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR) {
    gst_message_parse_error (message, &self->failure, NULL);
    stop (self);
    return;
  }
  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_APPLICATION) {
    g_autoptr (GstSample) packet = spec_entry_parse_announcement (message);
    if (packet && self->is_checking)
      self->verdict = spec_jump_check (self->jump, packet, self->decoded);
    return;
  }
  g_autoptr (GError) warning = NULL;
  gst_message_parse_warning (message, &warning, NULL);
  if (g_error_matches (warning, GST_STREAM_ERROR, GST_STREAM_ERROR_DECODE) ||
      g_error_matches (warning, GST_STREAM_ERROR, GST_STREAM_ERROR_DEMUX))
    report_damage (self);
}

static SpecDecodingResult
take_next (Decoded *self)
{
  GstMiniObject *item = NULL;
  const SpecDecodingResult result = spec_decoding_pop (self->decoding, &item);
  if (result == SPEC_DECODING_HUNG) {
    self->hung = TRUE;
    stop (self);
  } else if (result == SPEC_DECODING_ITEM) {
    if (GST_IS_BUFFER (item))
      take_buffer (self, GST_BUFFER_CAST (item));
    else if (GST_IS_EVENT (item))
      take_event (self, GST_EVENT_CAST (item));
    else
      take_message (self, GST_MESSAGE_CAST (item));
    gst_mini_object_unref (item);
  }
  return result;
}

/* Decodes until the adapter holds `count` samples, or the stream ends. */
static gboolean
fill (Decoded *self, gint64 count, GError **error)
{
  while (self->decoding &&
      (self->counted == 0 ||
          (gint64) gst_adapter_available (self->adapter) < count * self->stored.bpf)) {
    if (spec_reader_is_interrupted (&self->reader, error))
      return FALSE;
    if (take_next (self) == SPEC_DECODING_NOT_YET && self->reader.info.is_pipe)
      count = 1;
  }
  if (self->hung)
    spec_reader_refuse (self->reader.name, error, SPEC_READER_ERROR_BAD_FILE,
        "makes GStreamer's decoder hang. It may be damaged.");
  return !self->hung;
}

/* An MP4 track states its own duration, which holds whatever the other tracks do. */
static gboolean
stops_before_track_ends (const Decoded *self)
{
  const guint rate = self->reader.info.rate;
  const gint64 by_time =
      self->next_time <= G_MAXINT64 ? spec_samples_in (self->next_time, rate) : 0;
  return MAX (self->decoded, by_time) + rate / 4 <
      spec_mp4_to_samples (&self->mp4, self->mp4.duration, rate);
}

static SpecContainerState
check_container (const Decoded *self)
{
  return self->reader.info.is_pipe ? self->pipe_state : spec_container_check (self->reader.bytes);
}

static void
check_end (Decoded *self)
{
  SpecReader *reader = &self->reader;
  const SpecContainerState state = check_container (self);
  if (state == SPEC_CONTAINER_CUT)
    spec_reader_report_cut (reader, self->counted, reader->length);
  else if (state == SPEC_CONTAINER_JOINED)
    spec_reader_report_joined_file (reader);
  else if (self->failure)
    spec_reader_fall_short (reader, "could not be decoded past %.3f s: %s",
        spec_reader_to_seconds (reader, self->counted), self->failure->message);
  else if (self->counted < reader->length && stops_before_track_ends (self))
    spec_reader_fall_short (reader,
        "was decoded to %.3f s only, though it says that it lasts %.3f s.",
        spec_reader_to_seconds (reader, self->counted),
        spec_reader_to_seconds (reader, reader->length));
  else if (state == SPEC_CONTAINER_DAMAGED && !reader->shortfall)
    spec_reader_fall_short (reader, "is damaged, so some of its audio may be missing.");
}

static gint64
read_samples (SpecReader *reader, void *samples, gint64 most, GError **error)
{
  Decoded *self = (Decoded *) reader;
  if (reader->info.is_pipe)
    most = MIN (most, reader->info.rate / SPEC_PIPE_READS_PER_SECOND + 1);
  if (!fill (self, most, error))
    return -1;
  const GstAudioFormatInfo *format = self->stored.finfo;
  const gint64 count =
      MIN (most, (gint64) gst_adapter_available (self->adapter) / self->stored.bpf);
  const gsize size = count * self->stored.bpf;
  if (count == 0) {
    check_end (self);
    return 0;
  }
  if (format->format == spec_format_to_gst (reader->info.format)) {
    gst_adapter_copy (self->adapter, samples, 0, size);
  } else {
    format->unpack_func (format, GST_AUDIO_PACK_FLAG_TRUNCATE_RANGE, samples,
        gst_adapter_map (self->adapter, size), count * reader->info.channels);
    gst_adapter_unmap (self->adapter);
  }
  gst_adapter_flush (self->adapter, size);
  return count;
}

/* Starts a pass, and decodes until the jump has judged it. */
static gboolean
check_pass (Decoded *self, const SpecEntry *entry)
{
  start (self, entry);
  self->verdict = SPEC_JUMP_UNDECIDED;
  while (self->decoding && self->verdict == SPEC_JUMP_UNDECIDED &&
      !spec_reader_is_interrupted (&self->reader, NULL))
    take_next (self);
  if (self->verdict == SPEC_JUMP_AGREES)
    return TRUE;
  g_clear_pointer (&self->jump, spec_jump_free);
  self->cannot_jump = !spec_reader_is_interrupted (&self->reader, NULL);
  return FALSE;
}

/* Tries to start a pass that stands after sample `earliest` and not after `position`. */
static gboolean
jump (Decoded *self, gint64 earliest, gint64 position)
{
  SpecReader *reader = &self->reader;
  if (!self->jump) {
    self->jump = spec_jump_new (reader, &self->mp4);
    if (!check_pass (
            self, &(SpecEntry){.patches = self->mp4.patches, .announced_packets = G_MAXUINT}))
      return FALSE;
    earliest = 0;
  }

  const gint64 first = spec_mp4_to_samples (&self->mp4, self->mp4.first, reader->info.rate);
  const gint64 most = spec_mp4_to_samples (&self->mp4, self->mp4.count, reader->info.rate);
  const gint64 latest = MIN (position, most ? most : G_MAXINT64 / 2);
  g_autoptr (GArray) patches = g_array_copy (self->mp4.patches);
  SpecEntry entry = {.patches = patches};
  const gint64 landing = spec_jump_plan (self->jump, first + earliest, first + latest, &entry);
  if (landing < 0 || !check_pass (self, &entry))
    return FALSE;
  self->is_checking = FALSE;
  self->decoded = landing;
  self->counted = landing - first;
  return TRUE;
}

static gint64
seek (SpecReader *reader, gint64 position, GError **error)
{
  Decoded *self = (Decoded *) reader;
  const gboolean can_go_on = position >= reader->position && !self->is_checking;
  const gint64 from = can_go_on ? reader->position : 0;
  if (!self->cannot_jump && position - from > (gint64) SHORTEST_JUMP_SECONDS * reader->info.rate &&
      jump (self, from, position))
    return self->counted;
  /* An attempt to jump may have replaced the pass. */
  if (can_go_on && !self->is_checking)
    return reader->position;
  start_at_beginning (self);
  return 0;
}

static void
finalize (SpecReader *reader)
{
  Decoded *self = (Decoded *) reader;
  stop (self);
  g_clear_error (&self->failure);
  g_clear_pointer (&self->jump, spec_jump_free);
  g_object_unref (self->adapter);
  g_array_unref (self->mp4.patches);
}

static gpointer
explain_no_audio (const Decoded *self, GError **error)
{
  const char *name = self->reader.name;
  const GError *failure = self->failure;
  /* The autoplugger's messages are written to follow the name. */
  if (g_error_matches (failure, GST_CORE_ERROR, GST_CORE_ERROR_MISSING_PLUGIN))
    return spec_reader_refuse (
        name, error, SPEC_READER_ERROR_UNKNOWN_FORMAT, "%s", failure->message);
  if (g_error_matches (failure, GST_STREAM_ERROR, GST_STREAM_ERROR_TYPE_NOT_FOUND))
    return spec_reader_refuse (name, error, SPEC_READER_ERROR_UNKNOWN_FORMAT,
        "is not audio in any known format. For bare samples, set {--raw-format} and "
        "{--sample-rate}.");
  if (check_container (self) == SPEC_CONTAINER_CUT)
    return spec_reader_refuse (
        name, error, SPEC_READER_ERROR_BAD_FILE, "is cut short, and no audio can be had from it.");
  return spec_reader_refuse (name, error, SPEC_READER_ERROR_BAD_FILE,
      "holds no audio that can be decoded%s%s", failure ? ": " : ".",
      failure ? failure->message : "");
}

SpecReader *
spec_source_open_decoded (SpecBytes *bytes, GError **error)
{
  static const SpecReaderClass klass = {.read = read_samples, .seek = seek, .finalize = finalize};
  g_autoptr (GError) cause = NULL;
  if (!gst_is_initialized () && !gst_init_check (NULL, NULL, &cause))
    return spec_reader_refuse (spec_bytes_get_name (bytes), error, SPEC_READER_ERROR_SYSTEM,
        "needs GStreamer, which did not start: %s.", cause->message);
  if (spec_container_needs_seeking (bytes))
    spec_bytes_make_seekable (bytes);
  const SpecMp4Plan mp4 = spec_mp4_plan (bytes);
  SpecReader *pcm = spec_mp4_pcm_open (bytes, &mp4);
  if (pcm) {
    g_array_unref (mp4.patches);
    return pcm;
  }

  g_autoptr (SpecReader) reader = spec_reader_new (&klass, sizeof (Decoded), bytes);
  Decoded *self = (Decoded *) reader;
  self->is_continuous = spec_container_is_continuous (bytes);
  self->mp4 = mp4;
  self->adapter = gst_adapter_new ();
  start_at_beginning (self);
  if (!fill (self, 0, error))
    return NULL;
  if (self->counted == 0)
    return explain_no_audio (self, error);

  const GstClockTime duration =
      self->decoding ? spec_decoding_get_duration (self->decoding) : GST_CLOCK_TIME_NONE;
  if (mp4.duration > 0)
    reader->length = spec_mp4_to_samples (
        &mp4, mp4.count ? mp4.count : MAX (mp4.duration - mp4.first, 0), reader->info.rate);
  else if (duration <= G_MAXINT64)
    reader->length = spec_samples_in (duration, reader->info.rate);
  return g_steal_pointer (&reader);
}

SpecReader *
spec_source_open (const char *location, const SpecReaderOptions *options, GError **error)
{
  SpecReaderOptions with_fallback = options ? *options : (SpecReaderOptions){0};
  with_fallback.fallback = spec_source_open_decoded;
  return spec_reader_open (location, &with_fallback, error);
}
