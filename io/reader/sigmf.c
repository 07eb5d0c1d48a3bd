/* SigMF recordings: a description in JSON beside a file of samples, or both in a tar archive. */
#include <math.h>

#include "io/json.h"
#include "io/reader/pcm/layout.h"
#include "io/reader/tar.h"
#include "io/text.h"

#define MOST_DESCRIPTION_BYTES (256 * 1024 * 1024)
#define MOST_NESTING 100
#define LARGEST_COUNT (G_GINT64_CONSTANT (1) << 61)
#define LONGEST_SECONDS 4e9 /* of all gaps together, so that times fit 64 bits */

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
  static const char *const names[] = {"core:sample_rate", "core:num_channels", "core:header_bytes",
      "core:trailing_bytes", "core:offset", "core:sample_start", "core:global_index", NULL};
  for (const char *const *name = names; *name; name++)
    if (json_object_object_get (object, *name) && isnan (get_number (object, *name, NAN)))
      return *name;
  return NULL;
}

/* A radio's count of samples may be too large for a double. */
static gint64
get_count (json_object *object, const char *name, gint64 otherwise)
{
  json_object *whole = spec_json_find (object, name, json_type_int);
  const double number = get_number (object, name, NAN);
  return whole         ? CLAMP (json_object_get_int64 (whole), 0, LARGEST_COUNT)
      : isnan (number) ? otherwise
                       : llround (CLAMP (number, 0, (double) LARGEST_COUNT));
}

/* Captures */

typedef struct {
  gint64 first; /* the stored sample at which it starts */
  gint64 header_bytes;
  gint64 lost;         /* samples that the radio counted before it, and that are not stored */
  gboolean is_counted; /* it states core:global_index */
  gint64 utc;
  gint64 utc_unit; /* what the last digit of its time is worth */
  double frequency;
  json_object *stated;
} Capture;

static void
read_time (Capture *capture)
{
  const char *text = spec_json_get_text (capture->stated, "core:datetime");
  const char *point = text ? strchr (text, '.') : NULL;
  capture->utc = text ? spec_time_from_iso8601 (text).time : SPEC_NO_UTC;
  capture->utc_unit = SPEC_SECOND;
  while (point && g_ascii_isdigit (*++point) && capture->utc_unit > 1)
    capture->utc_unit /= 10;
}

/* Returns at least one Capture. What a capture does not state goes on from the one before it. */
static GArray *
list_captures (const char *name, json_object *root, GError **error)
{
  json_object *global = json_object_object_get (root, "global");
  json_object *stated = json_object_object_get (root, "captures");
  /* Indices count from core:offset, but many writers count from the file's start all the same. */
  gint64 offset = get_count (global, "core:offset", 0);
  if (get_count (get_element (stated, 0), "core:sample_start", 0) < offset)
    offset = 0;

  g_autoptr (GArray) captures = g_array_new (FALSE, FALSE, sizeof (Capture));
  const char *bad_number = find_bad_number (global);
  Capture last = {0};
  for (guint i = 0; !bad_number && (i == 0 || get_element (stated, i)); i++) {
    Capture capture = {.stated = get_element (stated, i)};
    const gint64 start = get_count (capture.stated, "core:sample_start", offset + last.first);
    const gint64 index = get_count (capture.stated, "core:global_index", -1);
    capture.first = MIN (start - offset, G_MAXINT64 / 8);
    capture.header_bytes = get_count (capture.stated, "core:header_bytes", 0);
    capture.is_counted = index >= 0;
    capture.lost = capture.is_counted ? index - start : last.lost;
    capture.frequency = get_number (capture.stated, "core:frequency", last.frequency);
    read_time (&capture);
    if (capture.first < last.first)
      return spec_reader_refuse (name, error, SPEC_READER_ERROR_BAD_FILE,
          "has captures that are not in the order of their core:sample_start.");
    bad_number = find_bad_number (capture.stated);
    g_array_append_val (captures, capture);
    last = capture;
  }
  if (bad_number)
    return spec_reader_refuse (name, error, SPEC_READER_ERROR_BAD_FILE,
        "has a %s that is not a plain number.", bad_number);
  return g_steal_pointer (&captures);
}

static void
warn_of_bad_values (SpecReader *reader, const Capture *capture)
{
  json_object *frequency;
  if (reader->info.is_iq &&
      json_object_object_get_ex (capture->stated, "core:frequency", &frequency) &&
      isnan (get_number (capture->stated, "core:frequency", NAN)))
    spec_reader_warn (reader,
        "has a core:frequency of %.40s, which is no number of Hz, so it tells no centre frequency.",
        spec_json_to_line (frequency));
  if (capture->utc == SPEC_NO_UTC && json_object_object_get (capture->stated, "core:datetime"))
    spec_reader_warn (reader, "has a core:datetime that is no time such as 2024-05-01T12:00:00Z.");
  if (reader->length >= 0 && capture->first > reader->length)
    spec_reader_report_cut (reader, reader->length, -1);
}

/* How far the captures' times can be trusted. Samples can be lost but not gained, so a time that is
 * a little early for the samples since the last one shows that the times waver. */
static gint64
find_precision (const GArray *captures, double rate)
{
  const Capture *all = (const Capture *) captures->data, *last = NULL;
  gint64 unit = SPEC_SECOND, waver = 0;
  for (const Capture *capture = all; capture < all + captures->len; capture++) {
    if (capture->utc == SPEC_NO_UTC)
      continue;
    unit = MIN (unit, capture->utc_unit);
    const gint64 counted =
        last ? spec_utc_add_samples (last->utc, capture->first - last->first, rate) : SPEC_NO_UTC;
    if (counted > capture->utc && counted - capture->utc < SPEC_LARGEST_WAVER)
      waver = MAX (waver, counted - capture->utc);
    last = capture;
  }
  return MAX (MAX (unit, (gint64) MIN (SPEC_SECOND / rate, 0x1p62) + 1), 2 * waver);
}

/* A capture starts a run unless it goes on where the last one ended, at the same frequency. The gap
 * before it is told by the radio's count of samples, or else by its time. */
static void
find_runs (SpecReader *reader, const GArray *captures)
{
  const Capture *all = (const Capture *) captures->data;
  const double rate = reader->stored_rate;
  const gint64 precision = find_precision (captures, rate);
  const gint64 last_position = MIN (LONGEST_SECONDS * rate, 0x1p60);

  reader->runs = g_array_new (FALSE, FALSE, sizeof (SpecStoredRun));
  SpecStoredRun run = {.center_frequency = reader->info.is_iq ? all[0].frequency : 0};
  gint64 start = SPEC_NO_UTC;
  for (guint i = 0; i < captures->len; i++) {
    const Capture *capture = &all[i], *last = i > 0 ? capture - 1 : capture;
    warn_of_bad_values (reader, capture);
    const gint64 position = run.position + capture->first - run.first;
    if (position > last_position)
      continue;
    const gint64 lost = capture->lost - last->lost;
    gint64 gap = CLAMP (lost, 0, last_position - position);
    gint64 time = spec_utc_add_samples (run.time, capture->first - run.first + gap, rate);
    if (start == SPEC_NO_UTC)
      start = spec_utc_add (capture->utc, -time);
    gint64 step = capture->utc == SPEC_NO_UTC ? 0 : capture->utc - (start + time);

    /* The radio's count is exact, whereas times waver and drift. A few captures may not show their
     * waver, so a millisecond is allowed unless the run is short. The step is measured from the
     * run's start, so small ones cannot add up unseen. */
    const gboolean is_counted = capture->is_counted && lost >= 0;
    const double elapsed = (double) (capture->first - run.first) / rate * SPEC_SECOND;
    const gint64 slack = MIN (elapsed / 100, SPEC_MILLISECOND) +
        MIN (elapsed * SPEC_LARGEST_DRIFT, SPEC_LARGEST_WAVER);
    const gboolean jumps = ABS (step) >= (is_counted ? SPEC_SECOND : MAX (precision, slack));
    if (lost == 0 && !jumps && capture->frequency == last->frequency)
      continue;
    const gboolean sets_clock = step > SPEC_YEAR && spec_is_from_unset_clock (start + time);
    if (ABS (step) >= precision)
      time += step;
    if (jumps && step > 0 && !sets_clock)
      gap = MIN (gap + spec_samples_in (step, rate), last_position - position);
    run.end = capture->first;
    g_array_append_val (reader->runs, run);
    run = (SpecStoredRun){.first = capture->first,
        .position = position + gap,
        .time = time,
        .center_frequency = reader->info.is_iq ? capture->frequency : 0};
  }
  run.end = G_MAXINT64;
  g_array_append_val (reader->runs, run);
  reader->metadata.starts[SPEC_SOURCE_SIGMF] = (SpecTime){.time = start};
  guint first = 0;
  while (g_array_index (reader->runs, SpecStoredRun, first).end == 0)
    first++;
  reader->info.center_frequency =
      g_array_index (reader->runs, SpecStoredRun, first).center_frequency;
}

/* Returns the SpecPcmStretch that the captures' headers leave of `data`. The last one's size is -1
 * if it ends with the file. */
static GArray *
find_stretches (const GArray *captures, const Part *data, gint64 sample_bytes, gint64 trailer)
{
  GArray *stretches = g_array_new (FALSE, FALSE, sizeof (SpecPcmStretch));
  const gint64 end = data->size < 0 ? G_MAXINT64 / 4 : data->start + data->size - trailer;
  gint64 start = data->start, first = 0;
  for (guint i = 0; i < captures->len; i++) {
    const Capture *capture = &g_array_index (captures, Capture, i);
    if (capture->header_bytes == 0 || capture->first - first > (end - start) / sample_bytes)
      continue;
    const SpecPcmStretch before = {start, (capture->first - first) * sample_bytes};
    if (before.stated_size > 0)
      g_array_append_val (stretches, before);
    start = MIN (start + before.stated_size + capture->header_bytes, MAX (end, start));
    first = capture->first;
  }
  const SpecPcmStretch last = {start, data->start + trailer > 0 ? MAX (end - start, 0) : -1};
  return g_array_append_val (stretches, last);
}

static SpecReader *
open_samples (
    const char *name, json_object *root, const Part *data, double given_rate, GError **error)
{
  json_object *global = json_object_object_get (root, "global");
  const char *datatype = spec_json_get_text (global, "core:datatype");
  const double stated_rate = get_number (global, "core:sample_rate", 0);
  SpecPcmLayout layout = {
      .container = "SigMF", .rate = given_rate ? given_rate : stated_rate, .size_is_certain = TRUE};
  if (!datatype ||
      !spec_pcm_layout_set_datatype (&layout, datatype, get_count (global, "core:num_channels", 1)))
    return spec_reader_refuse (name, error, SPEC_READER_ERROR_BAD_FILE,
        "has no valid core:datatype, such as cf32_le or ci16_le.");
  g_autoptr (GArray) captures = list_captures (name, root, error);
  if (!captures)
    return NULL;
  if (stated_rate == 0 && !given_rate)
    return spec_reader_refuse (
        name, error, SPEC_READER_ERROR_OPTIONS, "has no core:sample_rate, so set {--sample-rate}.");

  g_autoptr (GArray) stretches = find_stretches (captures, data,
      CLAMP (layout.channels, 1, SPEC_READER_MOST_CHANNELS) * spec_format_bytes (layout.format),
      get_count (global, "core:trailing_bytes", 0));
  layout.start = g_array_index (stretches, SpecPcmStretch, 0).start;
  layout.stated_size = g_array_index (stretches, SpecPcmStretch, 0).stated_size;
  layout.later_stretches = stretches->len > 1 ? g_array_remove_index (stretches, 0) : NULL;
  SpecReader *reader = spec_pcm_layout_open (data->bytes, &layout, error);
  if (!reader)
    return NULL;
  reader->info.is_iq = g_ascii_tolower (datatype[0]) == 'c';
  reader->metadata.recorded_rate = stated_rate;
  find_runs (reader, captures);
  return reader;
}

/* Finding the two files */

/* The file of samples that goes with the description at `path`. A description may name another one
 * than usual, but only in its own folder. `root` may be NULL. */
static char *
get_data_path (const char *path, json_object *root)
{
  const char *dataset =
      spec_json_get_text (json_object_object_get (root, "global"), "core:dataset");
  const char *slash = strrchr (path, '/');
  return dataset && *dataset && !strchr (dataset, '/')
      ? g_strdup_printf ("%.*s%s", slash ? (int) (slash + 1 - path) : 0, path, dataset)
      : g_strdup_printf ("%.*s.sigmf-data", (int) (strrchr (path, '.') - path), path);
}

static SpecReader *
open_pair (const char *path, const SpecReaderOptions *options, GError **error)
{
  g_auto (Part) description = {0};
  g_auto (Part) data = {0};
  g_autofree char *description_path =
      g_strdup_printf ("%.*s.sigmf-meta", (int) (strrchr (path, '.') - path), path);
  if (!open_part (description_path, options, &description, error))
    return NULL;
  g_autoptr (json_object) root = parse_description (&description, error);
  g_autofree char *data_path = get_data_path (path, root);
  if (!root || !open_part (data_path, options, &data, error))
    return NULL;
  return open_samples (
      spec_bytes_get_name (description.bytes), root, &data, options->settings.sample_rate, error);
}

/* macOS stores each file's attributes in a member of the same name with "._" in front. */
static gboolean
is_member_of_kind (const SpecTarMember *member, const char *ending)
{
  return g_str_has_suffix (member->path, ending) && !g_str_has_prefix (member->path, "._") &&
      !strstr (member->path, "/._");
}

/* The first description that has samples of the same name, or else the first of all. */
static const SpecTarMember *
choose_description (const GArray *members)
{
  const SpecTarMember *first = NULL;
  for (guint i = 0; i < members->len; i++) {
    const SpecTarMember *member = &g_array_index (members, SpecTarMember, i);
    if (!is_member_of_kind (member, ".sigmf-meta"))
      continue;
    g_autofree char *data_path = get_data_path (member->path, NULL);
    if (spec_tar_find (members, data_path))
      return member;
    first = first ? first : member;
  }
  return first;
}

static SpecReader *
open_archive (const char *path, const SpecReaderOptions *options, GError **error)
{
  g_autoptr (SpecBytes) bytes = spec_bytes_open (path, options, error);
  if (!bytes)
    return NULL;
  const char *name = spec_bytes_get_name (bytes);
  g_autoptr (GArray) members = spec_tar_list (bytes);
  if (spec_bytes_take_error (bytes, error))
    return NULL;
  const SpecTarMember *description = choose_description (members);
  if (!description)
    return spec_reader_refuse (name, error, SPEC_READER_ERROR_BAD_FILE,
        "is not a SigMF archive: it holds no .sigmf-meta file.");
  g_autoptr (json_object) root =
      parse_description (&(Part){bytes, description->start, description->size}, error);
  if (!root)
    return NULL;
  g_autofree char *named_path = get_data_path (description->path, root);
  g_autofree char *usual_path = get_data_path (description->path, NULL);
  const SpecTarMember *data = spec_tar_find (members, named_path);
  if (!data && !(data = spec_tar_find (members, usual_path)))
    return spec_reader_refuse (name, error, SPEC_READER_ERROR_BAD_FILE,
        "holds %s, but not its samples, %s.", description->path, named_path);

  SpecReader *reader = open_samples (
      name, root, &(Part){bytes, data->start, data->size}, options->settings.sample_rate, error);
  for (guint i = 0; reader && i < members->len; i++) {
    const SpecTarMember *other = &g_array_index (members, SpecTarMember, i);
    if (!g_str_equal (other->path, description->path) && !g_str_equal (other->path, data->path) &&
        (is_member_of_kind (other, ".sigmf-data") || is_member_of_kind (other, ".sigmf-meta")))
      spec_reader_fall_short (reader,
          "holds several recordings. Only %s is read, and others such as %s are left out. Unpack "
          "it with tar to read them.",
          data->path, other->path);
  }
  return reader;
}

SpecReader *
spec_sigmf_open (const char *path, const SpecReaderOptions *options, GError **error)
{
  if (g_ascii_strcasecmp (strrchr (path, '.'), ".sigmf") == 0)
    return open_archive (path, options, error);
  if (options->read)
    return spec_reader_refuse (path, error, SPEC_READER_ERROR_OPTIONS,
        "is one of a SigMF recording's two files, so give its path, or a .sigmf archive.");
  return open_pair (path, options, error);
}
