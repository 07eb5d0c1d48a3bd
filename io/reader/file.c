/* Chooses the reader for a folder, a file or a pipe. */
#include <math.h>
#include <sndfile.h>

#include "engine/base/error.h"
#include "io/reader/lossy/tags.h"
#include "io/reader/pcm/layout.h"

#define TELEPHONE_RATE 8000

static const char *const iq_endings[] = {"cf32", "cs16", "cs8", "cu8", NULL};
static const char *const sigmf_endings[] = {"sigmf", "sigmf-data", "sigmf-meta", NULL};
static const char *const mpeg_endings[] = {"mp1", "mp2", "mp3", "mpga", NULL};
static const char *const other_endings[] = {"3gp", "aac", "ac3", "aif", "aifc", "aiff", "amb",
    "amr", "ape", "au", "avi", "bw64", "bwf", "caf", "dff", "dsf", "eac3", "flac", "flv", "gsm",
    "m2ts", "m4a", "m4b", "m4v", "mka", "mkv", "mov", "mp4", "mpeg", "mpg", "mts", "nist", "oga",
    "ogg", "ogv", "opus", "rf64", "snd", "sph", "spx", "ts", "tta", "voc", "vox", "w64", "wav",
    "wave", "weba", "webm", "wma", "wmv", "wv", NULL};

static char *
get_ending (const char *name)
{
  const char *dot = strrchr (name, '.');
  return g_ascii_strdown (dot ? dot + 1 : "", -1);
}

gboolean
spec_is_named_like_recording (const char *name)
{
  g_autofree char *ending = get_ending (name);
  /* Of a SigMF pair, only the description counts. */
  return g_strv_contains (other_endings, ending) || g_strv_contains (mpeg_endings, ending) ||
      g_strv_contains (iq_endings, ending) ||
      (g_strv_contains (sigmf_endings, ending) && !g_str_equal (ending, "sigmf-data"));
}

static SpecReader *
open_raw (SpecBytes *bytes, const char *datatype, guint rate, GError **error)
{
  SpecPcmLayout layout = {.container = "raw", .rate = rate, .stated_size = -1};
  spec_pcm_layout_set_datatype (&layout, datatype, 1);
  if (rate == 0)
    return spec_reader_refuse (spec_bytes_get_name (bytes), error, SPEC_READER_ERROR_OPTIONS,
        "has no header that tells its rate, so set {--sample-rate}.");
  SpecReader *reader = spec_pcm_layout_open (bytes, &layout, error);
  if (reader)
    reader->info.is_iq = layout.channels == 2;
  return reader;
}

/* Returns NULL and no error where FFmpeg should try. */
static SpecReader *
open_by_contents (SpecBytes *bytes, const char *ending, guint rate, GError **error)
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
    input.raw_rate = rate ? rate : TELEPHONE_RATE;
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
      !is_container && (start > 0 || input.end < 0 || g_strv_contains (mpeg_endings, ending));
  SpecReader *reader = spec_mpeg_open (bytes, start, input.end, search);
  /* What is left for libsndfile is rare formats, and never MPEG, where it would print. */
  if (!reader && !is_container && input.end >= 0 && !spec_bytes_match (bytes, start, "\xFF"))
    reader = spec_sndfile_open (bytes, &input);
  return reader;
}

static SpecReader *
open_bytes (
    const char *location, const char *ending, const SpecReaderOptions *options, GError **error)
{
  g_autoptr (SpecBytes) bytes = spec_bytes_open (location, options, error);
  if (!bytes)
    return NULL;
  const SpecReadingSettings *settings = &options->settings;
  const char *raw_format = settings->raw_format;
  if (raw_format || g_strv_contains (iq_endings, ending))
    return open_raw (bytes, raw_format ? raw_format : ending, settings->sample_rate, error);

  g_autoptr (GError) cause = NULL;
  g_autoptr (SpecReader) reader = open_by_contents (bytes, ending, settings->sample_rate, &cause);
  spec_bytes_take_error (bytes, &cause);
  if (!reader && !cause) {
    reader = spec_ffmpeg_open (bytes, &cause);
    spec_bytes_take_error (bytes, &cause);
  }
  if (!cause)
    return g_steal_pointer (&reader);
  g_propagate_error (error, g_steal_pointer (&cause));
  return NULL;
}

SpecReader *
spec_file_open (const char *location, const SpecReaderOptions *options, GError **error)
{
  g_autofree char *ending = get_ending (location);
  SpecReader *self = g_strv_contains (sigmf_endings, ending) && !options->settings.raw_format
      ? spec_sigmf_open (location, options, error)
      : open_bytes (location, ending, options, error);
  if (!self)
    return NULL;

  SpecTime start = {self->info.start_utc, self->start_is_local};
  if (start.time == SPEC_NO_UTC)
    start = spec_time_from_name (location, options->settings.time_format);
  if (start.time != SPEC_NO_UTC && start.is_local)
    start.time -= llround (options->settings.utc_offset * 3600) * SPEC_SECOND;
  /* Recorders whose clock was never set start at 1970, and a zone can move that before it. */
  self->info.start_utc = start.time >= 0 ? start.time : SPEC_NO_UTC;
  self->run.center_frequency = self->info.center_frequency;
  return self;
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
  return !time_format || !*time_format || spec_time_format_check (time_format, error);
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
  return spec_file_open (location, &chosen, error);
}
