/* SigMF recordings: a description in JSON beside a file of samples, or both in a tar archive. */
#include <math.h>

#include "io/json.h"
#include "io/reader/pcm/layout.h"
#include "io/text.h"

#define MOST_DESCRIPTION_BYTES (256 * 1024 * 1024)
#define MOST_NESTING 100
#define TAR_BLOCK 512

typedef struct {
  SpecBytes *bytes;
  gint64 start;
  gint64 size;
} Part;

static void
clear_part (Part *part)
{
  g_clear_pointer (&part->bytes, spec_bytes_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Part, clear_part)

static gboolean
open_part (const char *path, const SpecReaderOptions *options, Part *part, GError **error)
{
  part->bytes = spec_bytes_open (path, options, error);
  part->size = part->bytes ? spec_bytes_get_size (part->bytes) : 0;
  return part->bytes != NULL;
}

/* Finds the first member whose name ends in `ending`. A long name or a size from 8 GiB on
 * stands in a member of its own, of type L or x, before the one that it describes. */
static gboolean
find_in_archive (SpecBytes *archive, const char *ending, Part *part, GError **error)
{
  enum {
    NAME_BYTES = 100,
    SIZE_OFFSET = 124,
    SIZE_BYTES = 12,
    TYPE_OFFSET = 156
  };
  spec_bytes_make_seekable (archive);
  gboolean long_name_fits = FALSE;
  guint64 long_size = 0;
  const guint8 *header;
  for (gint64 at = 0; (header = spec_bytes_peek (archive, at, TAR_BLOCK)) && header[0];) {
    g_autofree char *name = g_strndup ((const char *) header, NAME_BYTES);
    g_autofree char *octal = g_strndup ((const char *) header + SIZE_OFFSET, SIZE_BYTES);
    const char type = header[TYPE_OFFSET];
    guint64 size = header[SIZE_OFFSET] & 0x80 ? spec_load_uint (header + SIZE_OFFSET + 4, 8, TRUE)
                                              : g_ascii_strtoull (octal, NULL, 8);
    at += TAR_BLOCK;
    size = MAX (size, long_size);
    if (size > G_MAXINT64 / 8)
      break;
    if (type == 'L' || type == 'x') {
      char text[8 * TAR_BLOCK] = {0};
      spec_bytes_read (archive, at, text, MIN (size, sizeof text - 1));
      const char *size_record = strstr (text, " size=");
      long_name_fits = strstr (text, ending) != NULL;
      long_size = size_record ? g_ascii_strtoull (size_record + strlen (" size="), NULL, 10) : 0;
    } else if (long_name_fits || g_str_has_suffix (name, ending)) {
      *part = (Part){spec_bytes_ref (archive), at, size};
      return TRUE;
    } else {
      long_size = 0;
    }
    at += (size + TAR_BLOCK - 1) / TAR_BLOCK * TAR_BLOCK;
  }
  if (!spec_bytes_take_error (archive, error))
    spec_reader_refuse (spec_bytes_get_name (archive), error, SPEC_READER_ERROR_BAD_FILE,
        "is not a SigMF archive: it holds no %s file.", ending);
  return FALSE;
}

static json_object *
parse_description (const Part *part, GError **error)
{
  const char *name = spec_bytes_get_name (part->bytes);
  const gsize size =
      CLAMP (MIN (part->size, spec_bytes_get_size (part->bytes)), 0, MOST_DESCRIPTION_BYTES);
  g_autofree char *text = g_malloc0 (size + 1);
  spec_bytes_read (part->bytes, part->start, text, size);
  if (spec_bytes_take_error (part->bytes, error))
    return NULL;

  g_autoptr (GString) decoded = spec_text_decode (text, size, NULL);
  if (!decoded || strlen (decoded->str) < MIN (decoded->len, 2)) {
    spec_reader_refuse (name, error, SPEC_READER_ERROR_BAD_FILE,
        "is not text, or is UTF-16 without a byte order mark. Save it as UTF-8.");
    return NULL;
  }
  json_tokener *parser = json_tokener_new_ex (MOST_NESTING);
  json_object *root = json_tokener_parse_ex (parser, decoded->str, -1);
  if (!root)
    spec_reader_refuse (name, error, SPEC_READER_ERROR_BAD_FILE,
        "is not a SigMF description in JSON: %s, at byte %zu.",
        json_tokener_error_desc (json_tokener_get_error (parser)),
        json_tokener_get_parse_end (parser));
  json_tokener_free (parser);
  return root;
}

/* These take any value, or NULL, and say when what they look for is not there. */

static json_object *
get_element (json_object *list, guint index)
{
  return json_object_is_type (list, json_type_array) ? json_object_array_get_idx (list, index)
                                                     : NULL;
}

/* A number may also stand in quotes. */
static double
get_number (json_object *object, const char *name, double otherwise)
{
  json_object *member = json_object_object_get (object, name);
  g_autofree char *text = g_strdup (member ? json_object_get_string (member) : "");
  char *end = NULL;
  const double value = g_ascii_strtod (g_strstrip (text), &end);
  return *text && !*end && isfinite (value) ? value : otherwise;
}

/* The first of these numbers that is stated, but cannot be read, or NULL. Without them the samples
 * would be misread. */
static const char *
find_bad_number (json_object *object)
{
  static const char *const names[] = {
      "core:sample_rate", "core:num_channels", "core:header_bytes", "core:trailing_bytes", NULL};
  for (const char *const *name = names; *name; name++)
    if (json_object_object_get (object, *name) && isnan (get_number (object, *name, NAN)))
      return *name;
  return NULL;
}

static gint64
get_count (json_object *object, const char *name, gint64 otherwise)
{
  return llround (CLAMP (get_number (object, name, otherwise), 0, 0x1p56));
}

static SpecTime
get_time (json_object *capture)
{
  const char *text = spec_json_get_text (capture, "core:datetime");
  return text ? spec_time_from_iso8601 (text) : SPEC_TIME_NOT_FOUND;
}

static void
read_captures (SpecReader *reader, json_object *captures)
{
  json_object *first = get_element (captures, 0);
  const gint64 first_sample = get_count (first, "core:sample_start", 0);
  SpecReaderInfo *info = &reader->info;
  info->center_frequency = info->is_iq ? get_number (first, "core:frequency", 0) : 0;
  info->start_utc = get_time (first).time;
  json_object *stated_frequency;
  if (info->is_iq && json_object_object_get_ex (first, "core:frequency", &stated_frequency) &&
      isnan (get_number (first, "core:frequency", NAN)))
    spec_reader_warn (reader,
        "has a core:frequency of %.40s, which is no number of Hz, so it tells no centre frequency.",
        spec_json_to_line (stated_frequency));
  if (info->start_utc == SPEC_NO_UTC && json_object_object_get (first, "core:datetime"))
    spec_reader_warn (reader, "has a core:datetime that is no time such as 2024-05-01T12:00:00Z.");

  json_object *capture;
  for (guint i = 1; (capture = get_element (captures, i)); i++) {
    const gint64 position = get_count (capture, "core:sample_start", 0) - first_sample;
    const double seconds = spec_reader_to_seconds (reader, position);
    const double frequency = get_number (capture, "core:frequency", info->center_frequency);
    const gint64 stated = get_time (capture).time;
    const gint64 counted = spec_utc_add_samples (info->start_utc, position, info->rate);
    if (info->is_iq && frequency != info->center_frequency)
      spec_reader_warn (reader,
          "is retuned from %.0f to %.0f Hz after %.3f s. The frequency axis is that of the start.",
          info->center_frequency, frequency, seconds);
    if (stated != SPEC_NO_UTC && counted != SPEC_NO_UTC &&
        fabs ((double) stated - counted) > SPEC_SECOND)
      spec_reader_warn (reader,
          "has a jump in time after %.3f s. Its samples are joined, and UTC counts from the start.",
          seconds);
    if (get_count (capture, "core:header_bytes", 0) > 0)
      spec_reader_fall_short (
          reader, "has headers between its captures, which are misread as samples.");
  }
}

static SpecReader *
open_samples (
    const char *name, json_object *root, const Part *data, guint given_rate, GError **error)
{
  json_object *global = json_object_object_get (root, "global");
  json_object *captures = json_object_object_get (root, "captures");
  const char *datatype = spec_json_get_text (global, "core:datatype");
  const double rate = get_number (global, "core:sample_rate", given_rate);
  const gint64 header = get_count (get_element (captures, 0), "core:header_bytes", 0);
  const gint64 trailer = get_count (global, "core:trailing_bytes", 0);
  const char *bad_number = find_bad_number (global);
  if (!bad_number)
    bad_number = find_bad_number (get_element (captures, 0));
  SpecPcmLayout layout = {.container = "SigMF",
      .rate = get_count (global, "core:sample_rate", given_rate),
      .start = data->start + header,
      .stated_size = data->start + trailer > 0 ? MAX (data->size - header - trailer, 0) : -1,
      .size_is_certain = TRUE};
  if (!datatype ||
      !spec_pcm_layout_set_datatype (&layout, datatype, get_count (global, "core:num_channels", 1)))
    return spec_reader_refuse (name, error, SPEC_READER_ERROR_BAD_FILE,
        "has no valid core:datatype, such as cf32_le or ci16_le.");
  if (bad_number)
    return spec_reader_refuse (name, error, SPEC_READER_ERROR_BAD_FILE,
        "has a %s that is not a plain number.", bad_number);
  if (rate == 0)
    return spec_reader_refuse (
        name, error, SPEC_READER_ERROR_OPTIONS, "has no core:sample_rate, so set {--sample-rate}.");

  SpecReader *reader = spec_pcm_layout_open (data->bytes, &layout, error);
  if (!reader)
    return NULL;
  reader->info.is_iq = g_ascii_tolower (datatype[0]) == 'c';
  if (fabs (rate - layout.rate) > 1e-6 * rate)
    spec_reader_warn (
        reader, "has a rate of %.6f Hz, which is rounded to %u Hz.", rate, reader->info.rate);
  read_captures (reader, captures);
  return reader;
}

SpecReader *
spec_sigmf_open (const char *path, const SpecReaderOptions *options, GError **error)
{
  g_auto (Part) archive = {0};
  g_auto (Part) description = {0};
  g_auto (Part) data = {0};
  const char *dot = strrchr (path, '.');
  g_autofree char *stem = g_strndup (path, dot - path);
  g_autofree char *description_path = g_strconcat (stem, ".sigmf-meta", NULL);
  const gboolean is_archive = g_ascii_strcasecmp (dot, ".sigmf") == 0;
  if (options->read && !is_archive)
    return spec_reader_refuse (path, error, SPEC_READER_ERROR_OPTIONS,
        "is one of a SigMF recording's two files, so give its path, or a .sigmf archive.");
  if (is_archive ? !open_part (path, options, &archive, error) ||
              !find_in_archive (archive.bytes, ".sigmf-meta", &description, error) ||
              !find_in_archive (archive.bytes, ".sigmf-data", &data, error)
                 : !open_part (description_path, options, &description, error))
    return NULL;
  g_autoptr (json_object) root = parse_description (&description, error);
  if (!root)
    return NULL;

  if (!data.bytes) {
    /* A description may name another file, but only in its own folder. */
    const char *dataset =
        spec_json_get_text (json_object_object_get (root, "global"), "core:dataset");
    g_autofree char *folder = g_path_get_dirname (path);
    g_autofree char *data_path = dataset && *dataset && !strchr (dataset, '/')
        ? g_build_filename (folder, dataset, NULL)
        : g_strconcat (stem, ".sigmf-data", NULL);
    if (!open_part (data_path, options, &data, error))
      return NULL;
  }
  return open_samples (
      spec_bytes_get_name (description.bytes), root, &data, options->settings.sample_rate, error);
}
