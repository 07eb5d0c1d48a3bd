#include "io/result.h"

#include <math.h>
#include <unistd.h>

#include "engine/plan/half.h"
#include "io/result-json.h"

/* The magic, version 1.0, and the length of the rest of the header, which has room for any shape.
 */
#define NPY_PREAMBLE "\x93NUMPY\x01\x00\x76\x00"
#define NPY_HEADER_BYTES 128
#define ROOM_FOR_NUMBER "                    "

/* Timestamps that move further than so many nanoseconds within a run get an entry of their own. */
#define TIME_TOLERANCE 1000000

static const SpecFileKind array_kinds[] = {
    [SPEC_FILE_FORMAT_NPY] = {"an array of spectra",
        "^\\x93NUMPY\\x01\\x00\\x76\\x00\\{'descr': '<(f2|f4|c8)', 'fortran_order': False, "
        "'shape': \\(\\d+(, \\d+){2,3}\\), }",
        NPY_HEADER_BYTES},
    [SPEC_FILE_FORMAT_CSV] = {"a table of spectra", "^" SPEC_CSV_COLUMNS, sizeof SPEC_CSV_COLUMNS},
};

/* Another program may have saved the file again, with other spacing. */
static const SpecFileKind json_kind = {
    "a JSON file that gpuspectrogram wrote", "\"format\"\\s*:\\s*\"gpuspectrogram\"", 4096};

static const struct {
  const char *name;
  const char *code;
} types[] = {
    [SPEC_TYPE_FLOAT32] = {"float32", "f4"},
    [SPEC_TYPE_COMPLEX64] = {"complex64", "c8"},
    [SPEC_TYPE_FLOAT16] = {"float16", "f2"},
};

/* An entry in the list of runs: a stretch of evenly spaced rows. */
typedef struct {
  guint64 first_row;
  SpecRowTimes start;
  gboolean continued; /* the audio went on unbroken from the run before */
  guint last_clip_frames;
  gint64 audio_frames; /* of clips, from the first one's start; -1 if not known yet */
} Run;

struct SpecResult {
  enum {
    GROWING,
    WHOLE,
    IN_MEMORY
  } way;
  SpecFileFormat format;
  SpecOutputFile array;
  SpecOutputFile json_file;
  SpecResultJson json;
  json_object *remarks; /* the JSON's last members */
  GPtrArray *warnings;
  GArray *clipped; /* a guint64 for each channel of the input */
  gboolean lacks_clipped;

  SpecContents *described; /* at the head of the JSON */
  SpecContents *current;
  SpecBroadband *broadband; /* of the current contents, only for CSV; NULL if they have none */
  gboolean has_broadband_column;
  gboolean has_started; /* the files begin as `described` says */
  gboolean was_finished;
  guint64 rows;
  guint64 bytes;

  Run run;
  gboolean in_run;
  gboolean run_is_stale; /* its entry lacks the count of audio frames */
};

static char *
format_utc (gint64 utc)
{
  g_autoptr (GDateTime) epoch = g_date_time_new_from_unix_utc (0);
  g_autoptr (GDateTime) moment = g_date_time_add (epoch, utc / 1000);
  return g_date_time_format_iso8601 (moment);
}

/* Such as "2, 513". */
static char *
join_sizes (const SpecContents *contents)
{
  if (!contents)
    return g_strdup ("0, 0");
  GString *text = g_string_new (NULL);
  for (guint i = 0; i < contents->rank; i++)
    g_string_append_printf (text, "%s%u", i ? ", " : "", contents->sizes[i]);
  return g_string_free (text, FALSE);
}

char *
spec_result_dup_shape (const SpecResult *result)
{
  g_autofree char *sizes = join_sizes (result->described);
  return g_strdup_printf ("(%" G_GUINT64_FORMAT ", %s)", result->rows, sizes);
}

char *
spec_result_dup_dimensions (const SpecResult *result)
{
  g_autofree char *names =
      g_strjoinv ("][", (char **) spec_contents_get_dimensions (result->described));
  return g_strconcat ("[", names, "]", NULL);
}

/* The array */

/* This is one write to one page, which a kill cannot split. */
static gboolean
write_npy_header (SpecResult *result, GError **error)
{
  g_autofree char *shape = spec_result_dup_shape (result);
  g_autofree char *fields = g_strdup_printf (
      "{'descr': '<%s', 'fortran_order': False, 'shape': %s, }",
      types[result->described ? result->described->frames.type : SPEC_TYPE_FLOAT32].code, shape);
  char header[NPY_HEADER_BYTES + 1] = NPY_PREAMBLE;
  const int room = NPY_HEADER_BYTES - (sizeof NPY_PREAMBLE - 1);
  g_snprintf (header + NPY_HEADER_BYTES - room, room + 1, "%-*s\n", room - 1, fields);
  return spec_output_file_write (&result->array, header, NPY_HEADER_BYTES, &(guint64){0}, error);
}

static gboolean
cut_off_rest (SpecResult *result, GError **error)
{
  return ftruncate (result->array.fd, (off_t) result->bytes) == 0 ||
      spec_output_file_fail (&result->array, SPEC_OUTPUT_ERROR_WRITE, error);
}

/* The rows go first, and then the header that counts them. On a failure, the whole rows that did
 * fit are kept. */
static gboolean
append_npy (SpecResult *result, const SpecRows *rows, GError **error)
{
  const gsize row_bytes = result->current->row_bytes;
  guint64 end = result->bytes;
  const gboolean written =
      spec_output_file_write (&result->array, rows->values, rows->count * row_bytes, &end, error);
  result->rows = (end - NPY_HEADER_BYTES) / row_bytes;
  result->bytes = NPY_HEADER_BYTES + result->rows * row_bytes;
  if (written)
    return result->way == WHOLE || write_npy_header (result, error);
  write_npy_header (result, NULL);
  cut_off_rest (result, NULL);
  return FALSE;
}

static void
append_number (GString *line, const char *format, gdouble value)
{
  char text[G_ASCII_DTOSTR_BUF_SIZE];
  g_string_append_c (line, ',');
  g_string_append (line, g_ascii_formatd (text, sizeof text, format, value));
}

static void
append_seconds (GString *line, gint64 time)
{
  if (time == SPEC_UNKNOWN_TIME)
    g_string_append_c (line, ',');
  else
    append_number (line, "%.15g", (gdouble) time / 1e9);
}

/* On a failure, no part of the lines stays in the file. */
static gboolean
write_csv_lines (SpecResult *result, const GString *lines, GError **error)
{
  guint64 end = result->bytes;
  if (spec_output_file_write (&result->array, lines->str, lines->len, &end, error)) {
    result->bytes = end;
    return TRUE;
  }
  cut_off_rest (result, NULL);
  return FALSE;
}

static gboolean
write_csv_header (SpecResult *result, GError **error)
{
  const SpecFrequencyGrid *grid = result->described ? &result->described->frames.grid : NULL;
  g_autoptr (GString) header = g_string_new (SPEC_CSV_COLUMNS);
  for (guint bin = 0; grid && bin < grid->bins; bin++) {
    if (spec_grid_has_frequencies (grid))
      append_number (header, "%.12g", spec_grid_get_frequency (grid, bin));
    else
      g_string_append_printf (header, ",bin_%u", bin);
  }
  if (result->has_broadband_column)
    g_string_append (header, "," SPEC_BROADBAND_COLUMN);
  result->bytes = 0;
  return write_csv_lines (result, g_string_append_c (header, '\n'), error);
}

/* Each channel of a frame is a line. */
static gboolean
append_csv_frame (SpecResult *result, const guint8 *values, SpecRowTimes times, GError **error)
{
  const SpecFrameDescription *frames = &result->current->frames;
  const gboolean halves = frames->type == SPEC_TYPE_FLOAT16;
  g_autofree char *utc = times.utc == SPEC_UNKNOWN_TIME ? NULL : format_utc (times.utc);
  g_autoptr (GString) lines = g_string_new (NULL);
  for (guint channel = 0; channel < frames->channels; channel++) {
    g_string_append (lines, utc ? utc : "");
    append_seconds (lines, times.stream);
    append_seconds (lines, times.audio);
    g_string_append_printf (lines, ",%u", channel);
    float level = NAN;
    if (result->broadband)
      spec_broadband_measure (result->broadband, values, 1, &level);
    for (guint bin = 0; bin < frames->grid.bins; bin++) {
      float value;
      if (halves)
        spec_halves_to_floats (values, 1, &value);
      else
        memcpy (&value, values, sizeof value);
      values += halves ? sizeof (guint16) : sizeof (float);
      /* Nine digits give back every float32. A spreadsheet would take -nan for a formula. */
      append_number (lines, "%.9g", isnan (value) ? NAN : value);
    }
    if (result->has_broadband_column)
      append_number (lines, "%.9g", level);
    g_string_append_c (lines, '\n');
  }
  return write_csv_lines (result, lines, error);
}

static gboolean
append_rows (SpecResult *result, const SpecRows *rows, GError **error)
{
  if (result->way == IN_MEMORY) {
    result->rows += rows->count;
    return TRUE;
  }
  if (result->format == SPEC_FILE_FORMAT_NPY)
    return append_npy (result, rows, error);
  const SpecContents *contents = result->current;
  for (gsize row = 0; row < rows->count; row++, result->rows++)
    if (!append_csv_frame (result, (const guint8 *) rows->values + row * contents->row_bytes,
            spec_row_times_advance (rows->times, contents->frames.period, row), error))
      return FALSE;
  return TRUE;
}

/* The runs */

/* Sets NAME in seconds, and NAME_ns. */
static void
set_time (json_object *entry, const char *name, gint64 time)
{
  g_autofree char *exact_name = g_strconcat (name, "_ns", NULL);
  const gboolean known = time != SPEC_UNKNOWN_TIME;
  spec_json_set_number (entry, name, known ? (gdouble) time / 1e9 : NAN);
  json_object_object_add (entry, exact_name, known ? json_object_new_int64 (time) : NULL);
}

/* The text gets no longer when the count of audio frames becomes known. */
static char *
describe_run (const SpecResult *result)
{
  const Run *run = &result->run;
  const gboolean clips = result->current->clip.frames != 0;
  g_autoptr (json_object) entry = json_object_new_object ();
  spec_json_set_integer (entry, clips ? "first_clip" : "first_frame", (gint64) run->first_row);
  set_time (entry, "start_time", run->start.stream);
  if (run->start.running != SPEC_UNKNOWN_TIME && run->start.running != run->start.stream)
    set_time (entry, "running_time", run->start.running);
  if (run->start.utc != SPEC_UNKNOWN_TIME) {
    g_autofree char *utc = format_utc (run->start.utc);
    spec_json_set_text (entry, "start_utc", utc);
    spec_json_set_integer (entry, "start_utc_ns", run->start.utc);
  }
  if (run->start.audio != SPEC_UNKNOWN_TIME)
    spec_json_set_number (entry, "audio_seconds", (gdouble) run->start.audio / 1e9);
  if (run->continued)
    spec_json_set_boolean (entry, "continued", TRUE);
  if (clips) {
    spec_json_set_integer (entry, "last_clip_frames", run->last_clip_frames);
    json_object_object_add (entry, "audio_frames",
        run->audio_frames < 0 ? NULL : json_object_new_int64 (run->audio_frames));
  }
  if (!spec_contents_equal (result->current, result->described))
    spec_contents_describe_settings (result->current, entry);
  return g_strconcat (
      spec_json_to_line (entry), clips && run->audio_frames < 0 ? ROOM_FOR_NUMBER : "", NULL);
}

static gboolean
amend_run (SpecResult *result, GError **error)
{
  if (!result->run_is_stale)
    return TRUE;
  result->run_is_stale = FALSE;
  g_autofree char *text = describe_run (result);
  return spec_result_json_amend_run (&result->json, text, error);
}

static gboolean
end_run (SpecResult *result, GError **error)
{
  result->in_run = FALSE;
  return amend_run (result, error);
}

static gboolean
is_on_time (gint64 time, gint64 due)
{
  return time == SPEC_UNKNOWN_TIME ||
      (due != SPEC_UNKNOWN_TIME &&
          (guint64) MAX (time, due) - (guint64) MIN (time, due) <= TIME_TOLERANCE);
}

/* A run is listed before its rows are written, so that every row in the array has a time. */
static gboolean
list_run_if_new (SpecResult *result, const SpecRows *rows, GError **error)
{
  const SpecContents *contents = result->current;
  const gboolean unbroken = result->in_run && !rows->starts_run;
  const SpecRowTimes due = spec_row_times_advance (result->run.start, contents->frames.period,
      (result->rows - result->run.first_row) * MAX (contents->clip.step, 1));
  if (unbroken && result->rows > 0 && is_on_time (rows->times.stream, due.stream) &&
      is_on_time (rows->times.utc, due.utc) && is_on_time (rows->times.audio, due.audio))
    return TRUE;
  if (!amend_run (result, error))
    return FALSE;
  result->run = (Run){result->rows, rows->times, unbroken && !contents->frames.follows_clock,
      contents->clip.frames, .audio_frames = -1};
  result->in_run = TRUE;
  g_autofree char *text = describe_run (result);
  return spec_result_json_add_run (&result->json, text, error);
}

/* Only a run's last clip has fewer real frames than the rest, and the file says so at once. */
static gboolean
note_clip (SpecResult *result, const SpecRows *clip, GError **error)
{
  const SpecClipFormat *format = &result->current->clip;
  Run *run = &result->run;
  const guint64 index = result->rows - 1 - run->first_row;
  run->last_clip_frames = MIN (run->last_clip_frames, clip->real_frames);
  if (clip->audio_frames > 0 || index == 0)
    run->audio_frames = (gint64) (index * format->step + clip->audio_frames);
  result->run_is_stale = TRUE;
  return run->last_clip_frames == format->frames || amend_run (result, error);
}

/* The pair of files
 *
 * The JSON file always takes its place before the array does. An array without one counts as a
 * user's own, so a writer that is killed must never leave that behind. */

static gboolean
start (SpecResult *result, GError **error)
{
  if (result->has_started)
    return TRUE;
  result->bytes = NPY_HEADER_BYTES;
  const gboolean growing = result->way == GROWING;
  const gboolean is_csv = result->format == SPEC_FILE_FORMAT_CSV;
  if ((growing || is_csv) &&
      !((is_csv ? write_csv_header : write_npy_header) (result, error) &&
          cut_off_rest (result, error)))
    return FALSE;
  result->has_started =
      spec_result_json_start (&result->json, spec_contents_get_head (result->described), error) &&
      (!growing || spec_output_file_publish (&result->array, error));
  return result->has_started;
}

/* The earlier array goes first, because the new JSON must never stand beside it as complete. */
static gboolean
publish_whole (SpecResult *result, GError **error)
{
  const gboolean is_new = !result->array.found.st_mode;
  if ((result->format == SPEC_FILE_FORMAT_NPY && !write_npy_header (result, error)) ||
      !spec_output_file_flush (&result->array, error))
    return FALSE;
  if (is_new && !result->json_file.is_durable &&
      spec_output_file_try_create (&result->json_file, result->json.text))
    return spec_output_file_publish (&result->array, error);
  if ((is_new && !spec_output_file_check (&result->json_file, &json_kind, error)) ||
      !spec_output_file_draft_text (&result->json_file, result->json.text, error))
    return FALSE;
  if (!is_new && unlink (result->array.path) != 0)
    return spec_output_file_fail (&result->array, SPEC_OUTPUT_ERROR_WRITE, error);
  return spec_output_file_publish (&result->json_file, error) &&
      spec_output_file_publish (&result->array, error);
}

char *
spec_result_dup_json_path (const char *array_path)
{
  const gsize suffix = g_str_has_suffix (array_path, ".npy") ? strlen (".npy") : 0;
  g_autofree char *stem = g_strndup (array_path, strlen (array_path) - suffix);
  return g_strconcat (stem, ".json", NULL);
}

static gboolean
claim_files (SpecResult *result, const char *path, GError **error)
{
  const gboolean growing = result->way == GROWING;
  const SpecOutputMode mode = growing ? SPEC_OUTPUT_NAMED : SPEC_OUTPUT_DERIVED;
  g_autofree char *json_path = spec_result_dup_json_path (path);
  spec_output_file_init (&result->array, path, mode);
  spec_output_file_init (&result->json_file, json_path, mode);
  if (!spec_output_file_claim (&result->array, &array_kinds[result->format], error))
    return FALSE;
  /* The JSON file of a new whole array is looked at only if publishing finds its name taken. */
  if (!growing && !result->array.found.st_mode)
    return TRUE;
  if (!(growing ? spec_output_file_claim : spec_output_file_check) (
          &result->json_file, &json_kind, error))
    return FALSE;
  /* NumPy's own header is the same as ours, so only the JSON file shows who wrote an array. */
  return result->format == SPEC_FILE_FORMAT_CSV || result->array.found.st_size == 0 ||
      result->json_file.found.st_size > 0 ||
      spec_output_file_refuse (
          &result->array, "an array with gpuspectrogram's JSON file beside it", error);
}

SpecFileFormat
spec_file_format_for_name (const char *path)
{
  const char *ending = strrchr (path, '.');
  return ending && g_ascii_strcasecmp (ending, ".csv") == 0 ? SPEC_FILE_FORMAT_CSV
                                                            : SPEC_FILE_FORMAT_NPY;
}

static SpecResult *
new_result (void)
{
  SpecResult *result = g_new0 (SpecResult, 1);
  result->remarks = json_object_new_object ();
  result->clipped = g_array_new (FALSE, TRUE, sizeof (guint64));
  result->warnings = g_ptr_array_new_with_free_func (g_free);
  return result;
}

SpecResult *
spec_result_open_growing (const char *path, SpecFileFormat format, GError **error)
{
  g_autoptr (SpecResult) result = new_result ();
  result->way = GROWING;
  result->format = format;
  result->json.file = &result->json_file;
  return claim_files (result, path, error) &&
          (spec_result_holds_earlier (result) || start (result, error))
      ? g_steal_pointer (&result)
      : NULL;
}

SpecResult *
spec_result_new_in_memory (void)
{
  SpecResult *result = new_result ();
  result->way = IN_MEMORY;
  result->json.text = g_string_new (NULL);
  return result;
}

SpecResult *
spec_result_open_whole (const char *path, SpecFileFormat format, GError **error)
{
  g_autoptr (SpecResult) result = spec_result_new_in_memory ();
  result->way = WHOLE;
  result->format = format;
  return claim_files (result, path, error) ? g_steal_pointer (&result) : NULL;
}

static void
remove_if_new (const SpecOutputFile *file)
{
  if (file->fd >= 0 && !file->is_draft && !file->found.st_mode)
    unlink (file->path);
}

void
spec_result_close (SpecResult *result)
{
  if (result->way == GROWING && result->rows == 0 && !result->was_finished) {
    remove_if_new (&result->array);
    remove_if_new (&result->json_file);
  }
  spec_output_file_clear (&result->json_file);
  spec_output_file_clear (&result->array);
  if (result->json.text)
    g_string_free (result->json.text, TRUE);
  json_object_put (result->remarks);
  g_ptr_array_unref (result->warnings);
  g_array_unref (result->clipped);
  g_clear_pointer (&result->described, spec_contents_unref);
  g_clear_pointer (&result->current, spec_contents_unref);
  g_clear_pointer (&result->broadband, spec_broadband_free);
  g_free (result);
}

static gboolean
check_csv_frequencies (const SpecResult *result, const SpecFrequencyGrid *grid, GError **error)
{
  const SpecFrequencyGrid *header = &result->described->frames.grid;
  if (result->format != SPEC_FILE_FORMAT_CSV || !spec_grid_has_frequencies (header) ||
      (grid->first_frequency == header->first_frequency &&
          grid->last_frequency == header->last_frequency))
    return TRUE;
  g_set_error (error, SPEC_OUTPUT_ERROR, SPEC_OUTPUT_ERROR_FORMAT,
      "The frequencies have changed, as when a radio is retuned, but a CSV file has one header for "
      "all its rows. A NumPy array can hold them.");
  return FALSE;
}

static gboolean
check_contents (const SpecResult *result, const SpecContents *contents, GError **error)
{
  const SpecValueType type = contents->frames.type;
  if (result->format == SPEC_FILE_FORMAT_CSV &&
      (contents->clip.frames || type == SPEC_TYPE_COMPLEX64)) {
    g_set_error (error, SPEC_OUTPUT_ERROR, SPEC_OUTPUT_ERROR_FORMAT,
        "A CSV file holds neither clips nor complex values.");
    return FALSE;
  }
  if (result->rows == 0)
    return TRUE;
  g_autofree char *before = join_sizes (result->described);
  g_autofree char *after = join_sizes (contents);
  if (g_str_equal (before, after) && type == result->described->frames.type)
    return check_csv_frequencies (result, &contents->frames.grid, error);
  g_autofree char *name = g_filename_display_name (result->array.name ? result->array.name : "");
  g_set_error (error, SPEC_OUTPUT_ERROR, SPEC_OUTPUT_ERROR_SHAPE,
      "The shape changed from (%s) %s to (%s) %s, and %s%s%s can hold only one.", before,
      types[result->described->frames.type].name, after, types[type].name,
      *name ? "\"" : "an array", name, *name ? "\"" : "");
  return FALSE;
}

static void
replace_contents (SpecContents **place, SpecContents *contents)
{
  g_clear_pointer (place, spec_contents_unref);
  *place = spec_contents_ref (contents);
}

gboolean
spec_result_set_contents (SpecResult *result, SpecContents *contents, GError **error)
{
  if (result->current && spec_contents_equal (result->current, contents))
    return TRUE;
  if (!end_run (result, error) || !check_contents (result, contents, error))
    return FALSE;
  g_clear_pointer (&result->broadband, spec_broadband_free);
  if (result->format == SPEC_FILE_FORMAT_CSV)
    result->broadband = spec_contents_new_broadband (contents);
  if (result->rows == 0) {
    replace_contents (&result->described, contents);
    result->has_broadband_column = result->broadband != NULL;
    result->has_started = FALSE;
  }
  replace_contents (&result->current, contents);
  return TRUE;
}

gboolean
spec_result_write (SpecResult *result, const SpecRows *rows, GError **error)
{
  if (rows->count == 0)
    return !rows->starts_run || end_run (result, error);
  return start (result, error) && list_run_if_new (result, rows, error) &&
      append_rows (result, rows, error) &&
      (result->current->clip.frames == 0 || note_clip (result, rows, error));
}

void
spec_result_continue_run (SpecResult *result)
{
  result->in_run = TRUE;
}

void
spec_result_set_record (SpecResult *result, const char *name, json_object *record)
{
  json_object_object_add (result->remarks, name, record);
}

void
spec_result_make_durable (SpecResult *result)
{
  result->array.is_durable = result->json_file.is_durable = TRUE;
}

void
spec_result_add_warning (SpecResult *result, const char *text)
{
  GPtrArray *warnings = result->warnings;
  if (warnings->len <= SPEC_MOST_WARNINGS &&
      !g_ptr_array_find_with_equal_func (warnings, text, g_str_equal, NULL))
    g_ptr_array_add (warnings,
        g_strdup (warnings->len < SPEC_MOST_WARNINGS ? text : "Later warnings are left out."));
}

void
spec_result_add_clipped (SpecResult *result, const SpecClipped *clipped, gsize rows)
{
  result->lacks_clipped |= clipped->channels == 0;
  g_array_set_size (result->clipped, MAX (result->clipped->len, clipped->channels));
  for (gsize row = 0; clipped->counts && clipped->channels && row < rows; row++) {
    const guint64 *counts = clipped->counts + row * clipped->channels;
    result->lacks_clipped |= counts[0] == SPEC_UNKNOWN_COUNT;
    for (guint channel = 0; channel < clipped->channels; channel++)
      g_array_index (result->clipped, guint64, channel) += counts[channel];
  }
}

gboolean
spec_result_finish (SpecResult *result, const char *reason, GError **error)
{
  result->was_finished = TRUE;
  spec_json_set_counts (
      result->remarks, SPEC_CLIPPED_MEMBER, result->lacks_clipped ? NULL : result->clipped);
  if (result->warnings->len > 0)
    spec_json_set_texts (result->remarks, "warnings", result->warnings);
  return start (result, error) && end_run (result, error) &&
      (result->way != GROWING || spec_output_file_flush (&result->array, error)) &&
      spec_result_json_finish (&result->json, reason, result->remarks, error) &&
      (result->way != WHOLE || publish_whole (result, error));
}

const char *
spec_result_get_json (const SpecResult *result)
{
  return result->json.text->str;
}

const char *
spec_result_get_path (const SpecResult *result)
{
  return result->array.name;
}

guint64
spec_result_get_rows (const SpecResult *result)
{
  return result->rows;
}

guint64
spec_result_get_bytes (const SpecResult *result)
{
  return MAX (result->bytes, result->format == SPEC_FILE_FORMAT_NPY ? NPY_HEADER_BYTES : 0);
}

const SpecContents *
spec_result_get_contents (const SpecResult *result)
{
  return result->rows ? result->described : NULL;
}

gboolean
spec_result_holds_earlier (const SpecResult *result)
{
  return result->array.is_draft && result->array.found.st_size > 0;
}
