/* Chooses the reader for a folder, a file or a pipe.
 *
 * libsndfile gets only what its version 1.2.0 reads right. These faults decide the rest:
 *
 * - It hides a cut WAV file, believes a header that states too little, and reads FFmpeg's float
 *   Wave64 as integers. So pcm/ parses the headers of uncompressed files.
 * - It stops after the first of joined MP3s or Ogg links, guesses an MP3's length, and seeks to
 *   wrong samples in Vorbis and Opus. So lossy/ calls the same codec libraries directly.
 * - It stops at the length in a FLAC header, at a damaged frame, and after the first of joined FLAC
 *   files. So flac.c calls libFLAC directly.
 * - It refuses G.722, misreads VOC files with several blocks, and garbles ALAC of over 16 bits. So
 *   those go to FFmpeg.
 *
 * FFmpeg does not get the usual formats, since it stops at a WAV header that states too little,
 * garbles RIFX, hides a cut Ogg, shifts each join of MP3s and drops damaged FLAC frames. */
#include <math.h>
#include <sndfile.h>

#include "engine/base/error.h"
#include "io/npy.h"
#include "io/reader/endings.h"
#include "io/reader/lossy/tags.h"
#include "io/reader/pcm/layout.h"

#define TELEPHONE_RATE 8000

static SpecReader *
open_raw (
    SpecBytes *bytes, const char *datatype, const SpecReadingSettings *settings, GError **error)
{
  SpecPcmLayout layout = {.container = "raw", .rate = settings->sample_rate, .stated_size = -1};
  spec_pcm_layout_set_datatype (&layout, datatype, MAX (settings->channels, 1));
  if (layout.rate == 0)
    return spec_reader_refuse (spec_bytes_get_name (bytes), error, SPEC_READER_ERROR_OPTIONS,
        "has no header that tells its rate, so set {--sample-rate}.");
  SpecReader *reader = spec_pcm_layout_open (bytes, &layout, error);
  if (reader)
    reader->info.is_iq = g_ascii_tolower (datatype[0]) == 'c';
  return reader;
}

/* Returns NULL and no error where FFmpeg should try. */
static SpecReader *
open_by_contents (SpecBytes *bytes, const char *ending, double rate, GError **error)
{
  const char *name = spec_bytes_get_name (bytes);
  if (!spec_bytes_peek (bytes, 0, 1))
    return spec_reader_refuse (name, error, SPEC_READER_ERROR_BAD_FILE, "is empty.");
  const gint64 start = spec_skip_id3v2 (bytes);

  SpecPcmLayout layout;
  if (spec_pcm_layout_parse (bytes, start, &layout))
    return spec_pcm_layout_open (bytes, &layout, error);
  if (layout.container)
    return spec_reader_refuse (name, error, SPEC_READER_ERROR_BAD_FILE,
        "has a header that is cut or damaged, so it cannot be read as %s.", layout.container);
  if (spec_bytes_match (bytes, start, "fLaC"))
    return spec_flac_open (bytes, start, error);
  if (spec_bytes_match (bytes, start, "OggS"))
    return spec_ogg_open (bytes, start, error);
  if (spec_bytes_match (bytes, start, "FRM8") || spec_bytes_match (bytes, start, "DSD "))
    return spec_reader_refuse (name, error, SPEC_READER_ERROR_BAD_FILE,
        "holds one-bit DSD audio, which cannot be read. Convert it to FLAC or WAV.");

  SpecSndfileInput input = {.start = start, .end = spec_bytes_get_size (bytes)};
  if (g_str_equal (ending, "gsm") || g_str_equal (ending, "vox")) {
    input.raw_subformat = g_str_equal (ending, "gsm") ? SF_FORMAT_GSM610 : SF_FORMAT_VOX_ADPCM;
    input.raw_rate = spec_rate_is_int (rate) && rate ? (guint) rate : TELEPHONE_RATE;
    spec_bytes_make_seekable (bytes);
    input.end = spec_bytes_get_size (bytes);
    return spec_sndfile_open (bytes, &input);
  }

  /* A recording of a stream starts inside a frame. But other containers hold MPEG frames too, and
   * are often misnamed: MP4, Matroska, AVI, FLV, ASF, MPEG-TS and MPEG-PS. libsndfile
   * reads the block headers of a VOC file as samples, so that is left to FFmpeg too. */
  const gboolean is_container = spec_bytes_match (bytes, start + 4, "ftyp") ||
      spec_bytes_match (bytes, start, "\x1A\x45\xDF\xA3") ||
      spec_bytes_match (bytes, start, "RIFF") || spec_bytes_match (bytes, start, "FLV") ||
      spec_bytes_match (bytes, start, "0&\xB2u") || spec_bytes_match (bytes, start, "G@") ||
      spec_bytes_match (bytes, start, "Creative Voice") ||
      spec_bytes_match (bytes, start + 2, "\x01\xBA");
  const gboolean search =
      !is_container && (start > 0 || input.end < 0 || spec_ending_is_mpeg (ending));
  SpecReader *reader = spec_mpeg_open (bytes, start, input.end, search);
  /* What is left for libsndfile is rare formats, and never MPEG, where it would print. */
  if (!reader && !is_container && input.end >= 0 && !spec_bytes_match (bytes, start, "\xFF"))
    reader = spec_sndfile_open (bytes, &input);
  return reader;
}

static SpecReader *
open_with_header (SpecBytes *bytes, const char *ending, double rate, GError **error)
{
  SpecMetadata in_tags = spec_metadata_empty ();
  spec_metadata_read_tags (&in_tags, bytes, 0, spec_id3v2_size (bytes, 0));
  g_autoptr (GError) cause = NULL;
  g_autoptr (SpecReader) reader = open_by_contents (bytes, ending, rate, &cause);
  spec_bytes_take_error (bytes, &cause);
  if (!reader && !cause) {
    reader = spec_ffmpeg_open (bytes, &cause);
    spec_bytes_take_error (bytes, &cause);
  }
  if (cause) {
    g_propagate_error (error, g_steal_pointer (&cause));
    return NULL;
  }
  if (in_tags.starts[SPEC_SOURCE_AUDIOMOTH].time != SPEC_NO_UTC)
    reader->metadata = in_tags;
  return g_steal_pointer (&reader);
}

static gboolean
may_be_triggered (const SpecReader *reader, const char *location)
{
  return reader->metadata.is_triggered || spec_is_named_triggered (location);
}

/* An .npz file is a ZIP archive whose members are named like .npy files. */
static gboolean
is_npz (SpecBytes *bytes)
{
  enum {
    NAME_LENGTH_OFFSET = 26,
    NAME_OFFSET = 30
  };
  const guint8 *length = spec_bytes_match (bytes, 0, "P") && spec_bytes_match (bytes, 0, "PK\3\4")
      ? spec_bytes_peek (bytes, NAME_LENGTH_OFFSET, 2)
      : NULL;
  const gint64 name_end = length ? NAME_OFFSET + (gint64) spec_load_uint (length, 2, FALSE) : 0;
  return length && spec_bytes_match (bytes, name_end - (gint64) strlen (".npy"), ".npy");
}

static SpecReader *
open_bytes (
    const char *location, const char *ending, const SpecReaderOptions *options, GError **error)
{
  g_autoptr (SpecBytes) bytes = spec_bytes_open (location, options, error);
  if (!bytes)
    return NULL;
  const SpecReadingSettings *settings = &options->settings;
  const char *datatype =
      settings->raw_format ? settings->raw_format : spec_ending_get_iq_datatype (ending);
  /* Bare samples in a pipe must not wait for more bytes than they have to. */
  const gboolean is_npy =
      spec_bytes_match (bytes, 0, "\x93") && spec_bytes_match (bytes, 0, SPEC_NPY_MAGIC);
  if (is_npz (bytes))
    return spec_reader_refuse (spec_bytes_get_name (bytes), error, SPEC_READER_ERROR_BAD_FILE,
        "is an .npz archive of arrays. Save the one with the samples with numpy.save.");
  if (is_npy || datatype) {
    g_autoptr (SpecReader) reader = is_npy ? spec_npy_open (bytes, settings, error)
                                           : open_raw (bytes, datatype, settings, error);
    return spec_bytes_take_error (bytes, error) ? NULL : g_steal_pointer (&reader);
  }
  if (spec_bytes_take_error (bytes, error))
    return NULL;

  SpecReader *reader = open_with_header (bytes, ending, settings->sample_rate, error);
  if (!reader || !reader->info.is_pipe || !may_be_triggered (reader, location))
    return reader;
  /* Its runs are looked for before it is read. */
  spec_reader_free (reader);
  spec_bytes_make_seekable (bytes);
  return open_with_header (bytes, ending, settings->sample_rate, error);
}

/* The user's rate comes first. Otherwise a bat detector's slowed-down audio gets its true one. */
static double
decide_rate (const SpecReader *self, double given, SpecReader *warned)
{
  const double expansion = self->metadata.time_expansion, recorded = self->metadata.recorded_rate;
  double rate = self->metadata.exact_rate ? self->metadata.exact_rate : self->stored_rate;
  const double product = expansion * rate;
  if (expansion > 1 && product <= SPEC_MAX_RATE && recorded != rate)
    /* The header's rate may have been rounded. */
    rate = fabs (recorded - product) < expansion ? recorded : product;
  else if (expansion > 1 && !given)
    spec_reader_warn_of (warned, self->name,
        "tells a time expansion of %g that its rates do not show, so it is read "
        "at " SPEC_RATE_FORMAT " Hz. If it was slowed down, set {--sample-rate} to the true rate.",
        expansion, self->stored_rate);
  if (!given)
    return rate;

  /* SigMF is opened at the given rate, since its runs depend on that. */
  const double stated = g_str_equal (self->info.encoding, "SigMF") && recorded ? recorded : rate;
  if (fabs (stated - given) >= MIN (stated / 1000, 1))
    spec_reader_warn_of (warned, self->name,
        "states a rate of " SPEC_RATE_FORMAT " Hz, but {--sample-rate} makes it " SPEC_RATE_FORMAT
        " Hz, which changes its pitch and "
        "length. To resample it, set {rate} instead.",
        stated, given);
  return given;
}

SpecReader *
spec_file_open (
    const char *location, const SpecReaderOptions *options, SpecReader *folder, GError **error)
{
  const SpecReadingSettings *settings = &options->settings;
  g_autofree char *ending = spec_dup_ending (location);
  g_autoptr (SpecReader) self = spec_ending_is_sigmf (ending) && !settings->raw_format
      ? spec_sigmf_open (location, options, error)
      : open_bytes (location, ending, options, error);
  if (!self)
    return NULL;

  SpecReaderInfo *info = &self->info;
  info->rate = decide_rate (self, settings->sample_rate, folder ? folder : self);
  self->start_clues = spec_start_gather (location, &self->metadata, settings);
  info->start_utc = spec_start_decide (&self->start_clues, settings);
  if (self->metadata.is_iq && info->channels == 2) {
    info->is_iq = TRUE;
    info->center_frequency = self->metadata.center_frequency;
  }
  const guint channels = info->channels / (info->is_iq ? 2 : 1);
  if (settings->channels && settings->channels != channels)
    return spec_reader_refuse (self->name, error, SPEC_READER_ERROR_OPTIONS,
        "has %u %s, but {--channels} is %u. That tells what a file holds, and does not mix or pick "
        "channels.",
        channels, channels == 1 ? "channel" : "channels", settings->channels);
  if (settings->raw_format && g_str_equal (info->encoding, "NumPy"))
    spec_reader_warn_of (folder ? folder : self, self->name,
        "is a NumPy array, whose header tells its samples' type, so {--raw-format} is not used.");
  self->run.center_frequency = info->center_frequency;
  if (!self->runs && !info->is_pipe && may_be_triggered (self, location) &&
      !spec_triggered_find_runs (self, spec_is_named_triggered (location), error))
    return NULL;
  return g_steal_pointer (&self);
}

gboolean
spec_reader_check_settings (const SpecReadingSettings *settings, GError **error)
{
  const char *datatype = settings->raw_format, *time_format = settings->time_format;
  if (datatype && *datatype && !spec_pcm_layout_set_datatype (&(SpecPcmLayout){0}, datatype, 1)) {
    spec_reader_refuse (spec_spell ("--raw-format"), error, SPEC_READER_ERROR_OPTIONS,
        "is \"%s\", but must be cu8, cs8, cs16, cf32, or a SigMF datatype such as ri16_le.",
        datatype);
    return FALSE;
  }
  return !spec_is_time_format (time_format) || spec_time_format_check (time_format, error);
}

SpecReader *
spec_reader_open (const char *location, const SpecReaderOptions *options, GError **error)
{
  SpecReaderOptions chosen = options ? *options : (SpecReaderOptions){0};
  SpecReadingSettings *settings = &chosen.settings;
  if (settings->time_format && !*settings->time_format)
    settings->time_format = NULL;
  if (settings->raw_format && !*settings->raw_format)
    settings->raw_format = NULL;
  if (!spec_reader_check_settings (settings, error))
    return NULL;
  if (!chosen.read && !g_str_equal (location, "-") && g_file_test (location, G_FILE_TEST_IS_DIR))
    return spec_folder_open (location, &chosen, error);
  SpecReader *self = spec_file_open (location, &chosen, NULL, error);
  if (self)
    spec_start_warn (self, self->name, &self->start_clues, settings);
  return self;
}
