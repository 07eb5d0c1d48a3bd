/* Reads a result's JSON file. People open it and save it again, so neither its encoding, nor the
 * order of its members, nor the spelling of its numbers is relied on. */
#include <math.h>

#include "io/contents.h"
#include "io/stored/file.h"
#include "io/text.h"

#define RUNS_MARK ",\n  \"runs\""
#define CLIP_PREFIX "clip."
#define MOST_CLIP_VALUES (G_GUINT64_CONSTANT (1) << 40)

/* The text */

static json_object *
parse_object (const char *path, const char *bytes, gsize size, GError **error)
{
  g_autoptr (GString) text = size < G_MAXINT / 4 ? spec_text_decode (bytes, size, NULL) : NULL;
  if (!text) {
    spec_stored_refuse (path, error, "is not valid JSON: it is no text.");
    return NULL;
  }
  json_tokener *tokener = json_tokener_new ();
  g_autoptr (json_object) root = json_tokener_parse_ex (tokener, text->str, (int) text->len + 1);
  const enum json_tokener_error fault = json_tokener_get_error (tokener);
  const gsize end = MIN (json_tokener_get_parse_end (tokener), text->len);
  json_tokener_free (tokener);
  if (fault == json_tokener_success && end == text->len)
    return root && json_object_is_type (root, json_type_object) ? g_steal_pointer (&root)
                                                                : json_object_new_object ();
  guint line = 1;
  for (gsize i = 0; i < end; i++)
    line += text->str[i] == '\n';
  spec_stored_refuse (path, error, "is not valid JSON: %s in line %u.",
      fault == json_tokener_success ? "unexpected text" : json_tokener_error_desc (fault), line);
  return NULL;
}

/* Parses the members before the runs and the rest as two objects. Returns NULL for a text that is
 * not laid out as we write it. */
static json_object *
parse_with_cache (char *bytes, gsize size, SpecHeadCache *cache)
{
  char *comma = memmem (bytes, size, RUNS_MARK, strlen (RUNS_MARK));
  if (!comma)
    return NULL;
  const gsize length = comma - bytes;
  *comma = '}';
  if (cache->text->len != length || memcmp (cache->text->str, bytes, length) != 0) {
    json_object_put (cache->members);
    cache->members = parse_object ("", bytes, length + 1, NULL);
    g_string_append_len (g_string_truncate (cache->text, 0), bytes, (gssize) length);
  }
  *comma = '{';
  json_object *root = cache->members ? parse_object ("", comma, size - length, NULL) : NULL;
  *comma = ',';
  if (root) {
    json_object_object_foreach (cache->members, name, member)
    {
      json_object_object_add (root, name, json_object_get (member));
    }
  }
  return root;
}

static gboolean
parse_file (SpecStoredFile *file, SpecHeadCache *cache, GError **error)
{
  if (!g_file_test (file->json_path, G_FILE_TEST_IS_REGULAR)) {
    g_autofree char *name = g_filename_display_basename (file->json_path);
    spec_stored_refuse (
        file->path, error, "has no %s beside it, which holds its times and frequencies.", name);
    if (error)
      (*error)->code = SPEC_READER_ERROR_NOT_FOUND;
    return FALSE;
  }
  g_autofree char *bytes = NULL;
  gsize size = 0;
  g_autoptr (GError) cause = NULL;
  if (!g_file_get_contents (file->json_path, &bytes, &size, &cause)) {
    g_set_error_literal (error, SPEC_READER_ERROR, SPEC_READER_ERROR_SYSTEM, cause->message);
    return FALSE;
  }
  file->root = parse_with_cache (bytes, size, cache);
  if (!file->root)
    file->root = parse_object (file->json_path, bytes, size, error);
  return file->root != NULL;
}

/* The members */

/* Keeps the first member that is at fault, so that the members can be read in a row. */
typedef const char *Fault;

static void
require (Fault *fault, gboolean condition, const char *name)
{
  if (!condition && !*fault)
    *fault = name;
}

static gboolean
refuse_fault (const SpecStoredFile *file, Fault fault, GError **error)
{
  return !fault ||
      spec_stored_refuse (file->json_path, error,
          "is damaged: \"%s\" is missing or wrong, or contradicts another member.", fault);
}

/* NaN for anything but a number. */
static long double
to_number (json_object *value)
{
  if (json_object_is_type (value, json_type_int))
    return json_object_get_int64 (value);
  return json_object_is_type (value, json_type_double) ? json_object_get_double (value) : NAN;
}

static gint64
read_count (Fault *fault, json_object *object, const char *name, gint64 least, gint64 most)
{
  const long double number = to_number (json_object_object_get (object, name));
  const gboolean fits = number >= least && number <= most && number == floorl (number);
  require (fault, fits, name);
  return fits ? (gint64) number : least;
}

static gint64
read_optional_count (
    Fault *fault, json_object *object, const char *name, gint64 most, gint64 absent)
{
  return json_object_object_get (object, name) ? read_count (fault, object, name, 0, most) : absent;
}

/* JavaScript and jq save 8000.0 as 8000, and some programs do the reverse. */
static void
restore_types (json_object *settings)
{
  static const char *const other_doubles[] = {
      "first-frequency", "last-frequency", "mean", "std", NULL};
  json_object_object_foreach (settings, name, value)
  {
    const long double number = to_number (value);
    const gint index = spec_setting_find (name);
    const gboolean is_double = index >= 0 ? spec_setting_table[index].kind == SPEC_SETTING_DOUBLE
                                          : g_strv_contains (other_doubles, name);
    const gboolean is_rate = g_str_equal (name, "rate") || g_str_equal (name, "input-rate");
    if (is_rate && !isnan (number) && !spec_rate_is_int ((gdouble) number))
      spec_json_set_number (settings, name, (gdouble) number);
    else if (is_double && json_object_is_type (value, json_type_int))
      spec_json_set_number (settings, name, (gdouble) number);
    else if (!is_double && number == floorl (number) && fabsl (number) < SPEC_LONGEST_TIME &&
        json_object_is_type (value, json_type_double))
      spec_json_set_integer (settings, name, (gint64) number);
  }
}

static void
check_types (Fault *fault, json_object *settings)
{
  static const json_type types[] = {[SPEC_SETTING_INT] = json_type_int,
      [SPEC_SETTING_UINT] = json_type_int,
      [SPEC_SETTING_UINT64] = json_type_int,
      [SPEC_SETTING_DOUBLE] = json_type_double,
      [SPEC_SETTING_BOOLEAN] = json_type_boolean,
      [SPEC_SETTING_ENUM] = json_type_string,
      [SPEC_SETTING_TEXT] = json_type_string};
  for (guint i = 0; i < SPEC_N_ANALYSIS_SETTINGS; i++) {
    const SpecSetting *setting = &spec_setting_table[i];
    json_object *value = NULL;
    if (setting->kind < G_N_ELEMENTS (types) && setting->kind != SPEC_SETTING_RATE &&
        json_object_object_get_ex (settings, setting->name, &value))
      require (fault, json_object_is_type (value, types[setting->kind]), setting->name);
  }
}

static gboolean
has_text (json_object *object, const char *name, const char *text)
{
  return g_strcmp0 (spec_json_get_text (object, name), text) == 0;
}

static void
read_clip (Fault *fault, json_object *settings, SpecClipFormat *clip)
{
  restore_types (settings);
  clip->frames = read_count (fault, settings, "frames", 1, G_MAXINT);
  clip->step = read_count (fault, settings, "step", 1, G_MAXINT);
  clip->mfcc = read_optional_count (fault, settings, "mfcc", SPEC_MAX_FFT_SIZE, 0);
  clip->layout = has_text (settings, "layout", spec_layout_name (SPEC_LAYOUT_BINS_FRAMES))
      ? SPEC_LAYOUT_BINS_FRAMES
      : SPEC_LAYOUT_FRAMES_BINS;
}

/* `about` is the whole JSON, or a run with settings of its own. */
static SpecStoredFormat
read_format (Fault *fault, json_object *about)
{
  json_object *settings = spec_json_find (about, "settings", json_type_object);
  SpecStoredFormat format = {
      .settings = settings, .clip_settings = spec_json_find (about, "clip", json_type_object)};
  require (fault, settings != NULL, "settings");
  if (!settings)
    return format;
  restore_types (settings);
  check_types (fault, settings);
  if (format.clip_settings)
    read_clip (fault, format.clip_settings, &format.clip);

  format.frame.channels = read_count (fault, settings, "channels", 1, G_MAXUINT16);
  format.frame.bins = read_count (fault, settings, "bins", 1, SPEC_MAX_FFT_SIZE);
  if (has_text (settings, "output", "complex") || has_text (settings, "output", "cross"))
    format.frame.type = SPEC_TYPE_COMPLEX64;
  else if (has_text (settings, "format", "F16LE"))
    format.frame.type = SPEC_TYPE_FLOAT16;
  const SpecShape output = spec_clip_output_shape (&format.clip, &format.frame);
  const guint frames = MAX (format.clip.frames, 1);
  require (fault, spec_shape_frame_bytes (&output) <= MOST_CLIP_VALUES / frames, "frames");
  format.row_bytes = spec_shape_frame_bytes (&output) * frames;

  const guint64 interval =
      read_optional_count (fault, settings, "average-time", SPEC_LONGEST_TIME, 0);
  const gdouble stated_rate = (gdouble) to_number (json_object_object_get (settings, "rate"));
  require (fault, spec_rate_is_in_range (stated_rate), "rate");
  const gdouble rate = spec_rate_is_in_range (stated_rate) ? stated_rate : 1;
  const guint hop_size = read_count (fault, settings, "hop-size", 1, G_MAXINT);
  format.period = spec_frame_period (
      rate, hop_size, read_optional_count (fault, settings, "average", G_MAXINT, 1), interval);
  format.follows_clock = interval != 0;
  const long double seconds = (long double) format.period.ticks / format.period.ticks_per_second;
  require (fault,
      fabsl (to_number (json_object_object_get (about, "frame_period")) - seconds) <=
          1e-9 * seconds,
      "frame_period");
  require (fault, spec_json_get_text (about, "unit") != NULL, "unit");
  return format;
}

/* Whether this is a list of so many numbers, or of so many pairs of them. */
static gboolean
is_list (json_object *list, gsize length, gboolean of_pairs)
{
  gboolean fits =
      json_object_is_type (list, json_type_array) && json_object_array_length (list) == length;
  for (gsize i = 0; fits && i < length; i++) {
    json_object *item = json_object_array_get_idx (list, i);
    fits = of_pairs ? is_list (item, 2, FALSE) : !isnan (to_number (item));
  }
  return fits;
}

static void
check_axes (Fault *fault, json_object *root, const SpecStoredFormat *format)
{
  json_object *frequencies = json_object_object_get (root, "frequencies");
  json_object *edges = json_object_object_get (root, "edges");
  require (fault, !frequencies || is_list (frequencies, format->frame.bins, FALSE), "frequencies");
  require (fault, !edges || is_list (edges, format->frame.bins, TRUE), "edges");
  require (fault,
      has_text (format->settings, "output", "cross") ||
              has_text (format->settings, "output", "coherence")
          ? is_list (json_object_object_get (root, "pairs"), format->frame.channels, TRUE)
          : !json_object_object_get (root, "pairs"),
      "pairs");

  const char *const *names = spec_contents_get_dimensions (&(SpecContents){.clip = format->clip});
  json_object *dimensions = spec_json_find (root, "dimensions", json_type_array);
  gboolean fits =
      dimensions && json_object_array_length (dimensions) == g_strv_length ((char **) names);
  for (guint i = 0; fits && names[i]; i++)
    fits = g_strcmp0 (
               json_object_get_string (json_object_array_get_idx (dimensions, i)), names[i]) == 0;
  require (fault, fits, "dimensions");
}

gboolean
spec_stored_file_read_json (SpecStoredFile *file, SpecHeadCache *cache, GError **error)
{
  if (!parse_file (file, cache, error))
    return FALSE;
  json_object *root = file->root;
  if (!has_text (root, "format", "gpuspectrogram"))
    return spec_stored_refuse (file->json_path, error, "was not written by gpuspectrogram.");
  Fault fault = NULL;
  if (read_count (&fault, root, "format_version", 1, G_MAXINT) > 1)
    return spec_stored_refuse (
        file->json_path, error, "is of a newer format. Update gpuspectrogram.");

  if (json_object_object_get (root, "settings"))
    file->format = read_format (&fault, root);
  check_axes (&fault, root, &file->format);
  json_object *complete = spec_json_find (root, "complete", json_type_boolean);
  require (&fault, complete != NULL, "complete");
  const char *reason = spec_json_get_text (root, "incomplete_reason");
  if (!json_object_get_boolean (complete))
    file->incomplete_reason = reason ? reason : "It is still growing, or was interrupted.";
  return refuse_fault (file, fault, error);
}

/* The runs */

/* A time stands twice: for people, and in nanoseconds as `exact_name`. Whoever corrects only one of
 * the two must not get the other. `rough` is the first in nanoseconds, or NaN. */
static gint64
read_time (Fault *fault, json_object *entry, const char *exact_name, long double rough,
    gint64 least, gint64 most)
{
  json_object *exact = json_object_object_get (entry, exact_name);
  const long double time = exact ? to_number (exact) : rough;
  if (!exact && isnan (rough))
    return SPEC_UNKNOWN_TIME;
  const gboolean fits = time >= least && time <= most && !(fabsl (time - rough) > SPEC_MILLISECOND);
  require (fault, fits, exact_name);
  return fits ? (gint64) roundl (time) : SPEC_UNKNOWN_TIME;
}

static long double
read_seconds (json_object *entry, const char *name)
{
  return to_number (json_object_object_get (entry, name)) * SPEC_SECOND;
}

static long double
read_date (json_object *entry, const char *name)
{
  const char *text = spec_json_get_text (entry, name);
  g_autoptr (GTimeZone) utc = g_time_zone_new_utc ();
  g_autoptr (GDateTime) date = text ? g_date_time_new_from_iso8601 (text, utc) : NULL;
  return date ? (long double) g_date_time_to_unix (date) * SPEC_SECOND +
          g_date_time_get_microsecond (date) * 1000.0L
              : NAN;
}

static SpecRowTimes
read_times (Fault *fault, json_object *entry)
{
  const gint64 most = SPEC_LONGEST_TIME;
  const long double audio = read_seconds (entry, "audio_seconds");
  require (fault, !json_object_object_get (entry, "audio_seconds") || (audio >= 0 && audio <= most),
      "audio_seconds");
  SpecRowTimes times = {
      read_time (fault, entry, "start_time_ns", read_seconds (entry, "start_time"), -most, most),
      read_time (
          fault, entry, "running_time_ns", read_seconds (entry, "running_time"), -most, most),
      read_time (fault, entry, "start_utc_ns", read_date (entry, "start_utc"), 0, 3 * most),
      audio >= 0 && audio <= most ? llroundl (audio) : SPEC_UNKNOWN_TIME,
  };
  if (times.running == SPEC_UNKNOWN_TIME)
    times.running = times.stream;
  return times;
}

static SpecStoredRun
read_run (Fault *fault, const SpecStoredFormat *usual, json_object *entry)
{
  SpecStoredRun run = {.format = *usual, .entry = entry};
  if (json_object_object_get (entry, "settings")) {
    run.format = read_format (fault, entry);
    require (fault, run.format.row_bytes == usual->row_bytes, "settings");
  }
  const guint clip_frames = run.format.clip.frames;
  run.first_row =
      read_count (fault, entry, clip_frames ? "first_clip" : "first_frame", 0, G_MAXINT64);
  run.times = read_times (fault, entry);
  run.continued = json_object_get_boolean (spec_json_find (entry, "continued", json_type_boolean));
  run.last_clip_frames =
      read_optional_count (fault, entry, "last_clip_frames", clip_frames, clip_frames);
  run.audio_frames = read_optional_count (fault, entry, "audio_frames", G_MAXINT64, -1);
  return run;
}

static gboolean
has_possible_length (const SpecStoredRun *run)
{
  const SpecClipFormat *clip = &run->format.clip;
  const long double frames = (long double) run->rows * MAX (clip->step, 1) + clip->frames;
  return frames < SPEC_LONGEST_TIME &&
      spec_frame_period_times (run->format.period, (guint64) frames) < SPEC_LONGEST_TIME;
}

gboolean
spec_stored_file_read_runs (SpecStoredFile *file, GError **error)
{
  json_object *entries = spec_json_find (file->root, "runs", json_type_array);
  const gsize count = entries ? json_object_array_length (entries) : 0;
  const char *first_name = file->format.clip.frames ? "first_clip" : "first_frame";
  Fault fault = NULL;
  require (&fault, entries != NULL, "runs");
  file->runs = g_array_new (FALSE, FALSE, sizeof (SpecStoredRun));

  /* Each run ends where the next starts, so this goes backwards. */
  guint64 next_start = G_MAXUINT64;
  guint64 last_start = 0;
  g_array_set_size (file->runs, count);
  guint kept = 0;
  for (gsize i = count; i-- > 0 && !fault;) {
    SpecStoredRun run = read_run (&fault, &file->format, json_object_array_get_idx (entries, i));
    require (&fault, run.first_row <= next_start && (i > 0 || run.first_row == 0), first_name);
    const guint64 end = MIN (next_start, file->rows);
    run.rows = end - MIN (run.first_row, end);
    next_start = run.first_row;
    last_start = MAX (last_start, run.first_row);
    if (run.rows > 0 && !fault) {
      require (&fault, has_possible_length (&run), "frame_period");
      g_array_index (file->runs, SpecStoredRun, count - ++kept) = run;
    }
  }
  g_array_remove_range (file->runs, 0, count - kept);
  if (!refuse_fault (file, fault, error))
    return FALSE;
  if (file->rows > 0 && count == 0)
    return spec_stored_refuse (file->path, error, "has rows, but its JSON file tells of none.");
  return file->incomplete_reason || file->was_counted_before || count == 0 ||
      last_start < file->rows ||
      spec_stored_refuse (file->path, error,
          "is cut short: it holds %" G_GUINT64_FORMAT " rows, and its JSON file tells of more.",
          file->rows);
}

/* Comparing settings */

/* A table counts by its hash, wherever its file lay. What an earlier release lacks has its default.
 */
static char *
spell_value (json_object *settings, const char *name, const SpecSetting *setting)
{
  g_autofree char *hash_name = g_strconcat (name, "-hash", NULL);
  json_object *value = json_object_object_get (settings, hash_name);
  if (!value)
    value = json_object_object_get (settings, name);
  long double number = to_number (value);
  if (value && isnan (number))
    return g_strdup (json_object_get_string (value));
  if (!value &&
      (!setting || setting->kind == SPEC_SETTING_TABLE || setting->kind == SPEC_SETTING_TEXT))
    return g_strdup ("");
  if (!value && setting->kind != SPEC_SETTING_DOUBLE)
    return spec_setting_format (setting, setting->fallback);
  char text[G_ASCII_DTOSTR_BUF_SIZE];
  return g_strdup (
      g_ascii_formatd (text, sizeof text, "%.15g", (gdouble) (value ? number : setting->fallback)));
}

static char *
compare_setting (json_object *a, json_object *b, const char *name, const SpecSetting *setting)
{
  const char *member = name + (g_str_has_prefix (name, CLIP_PREFIX) ? strlen (CLIP_PREFIX) : 0);
  g_autofree char *one = spell_value (a, member, setting);
  g_autofree char *other = spell_value (b, member, setting);
  const char *spelled = setting ? spec_spell_as (name, SPEC_SPELLING_COMMAND) : name;
  return g_str_equal (one, other)
      ? NULL
      : g_strdup_printf ("%s=%s and %s=%s", spelled, one, spelled, other);
}

/* A preset only chooses the other settings, and a radio may be retuned. */
char *
spec_stored_format_find_difference (const SpecStoredFormat *a, const SpecStoredFormat *b)
{
  if (a->settings == b->settings && a->clip_settings == b->clip_settings)
    return NULL;
  static const char *const free_to_differ[] = {"preset", "center-frequency", NULL};
  static const char *const of_shape[] = {"channels", "bins", "format"};
  char *difference = NULL;
  for (guint i = 0; i < SPEC_N_SETTINGS && !difference; i++) {
    const SpecSetting *setting = &spec_setting_table[i];
    if (spec_setting_group (i) == SPEC_GROUP_CLIP)
      difference = compare_setting (a->clip_settings, b->clip_settings, setting->name, setting);
    else if (i < SPEC_N_ANALYSIS_SETTINGS && !g_strv_contains (free_to_differ, setting->name))
      difference = compare_setting (a->settings, b->settings, setting->name, setting);
  }
  for (guint i = 0; i < G_N_ELEMENTS (of_shape) && !difference; i++)
    difference = compare_setting (a->settings, b->settings, of_shape[i], NULL);
  return difference;
}
