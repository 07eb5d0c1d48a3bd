/* gpuspectrogram levels --split: a file for each period of the clock.
 *
 * Each period is analysed by itself, and its file appears only when it is whole. Its JSON records
 * what it was made from, by which a rerun knows that it is finished. A pipe can be read only once,
 * so its rows go into a series of growing files. */
#include <glib/gstdio.h>

#include "cli/array.h"
#include "cli/batch/signature.h"
#include "cli/levels.h"
#include "cli/options.h"
#include "cli/split.h"
#include "cli/terminal.h"
#include "io/folders.h"
#include "io/series.h"

#define RECORD "levels"

typedef struct {
  SpecRecording *recording;
  char *source; /* an absolute path */
  char *signature;
  char *pattern;
  SpecFileFormat format;
  gint64 first_number; /* of the period whose file is number 0 */
  GHashTable *earlier; /* from a period's number to a GPtrArray of the paths that are on disk */

  const SpecPeriod *period; /* the one at work, and its file once it has a row */
  SpecResult *result;
  SpecSeries *series; /* for a pipe, instead */

  /* About the audio. Rows may be written on another thread than the one that reads. */
  GAsyncQueue *warnings;
  GPtrArray *common_warnings; /* those of opening, which concern every file */
  guint written;
} Job;

static void
warn (void *data, GpuSpectrogramWarning kind, const char *text)
{
  spec_warn_once (text);
  if (kind == GPU_SPECTROGRAM_WARNING_RECORDING)
    g_async_queue_push (((Job *) data)->warnings, g_strdup (text));
}

static void
announce (gpointer data, const SpecResult *result, const char *reason)
{
  g_autofree char *shape = spec_result_dup_shape (result);
  ((Job *) data)->written++;
  if (!spec_is_quiet ())
    spec_print_result ("wrote %s: shape %s", spec_result_get_path (result), shape);
}

/* A pipe */

static gboolean
add_to_series (gpointer data, SpecContents *contents, const SpecRows *rows, GError **error)
{
  Job *job = data;
  for (char *text; (text = g_async_queue_try_pop (job->warnings)); g_free (text))
    spec_series_add_warning (job->series, text);
  return !rows || spec_series_write (job->series, contents, rows, error);
}

static gboolean
split_pipe (Job *job, GError **error)
{
  if (spec_options_has_shares ())
    return spec_refuse_usage (
        error, "--share needs a file or a folder: a pipe can be read only once.");
  const SpecSeriesOptions options = {job->format, TRUE, spec_split_get_time (), announce, job};
  g_autoptr (SpecSeries) series = job->series = spec_series_open (job->pattern, &options, error);
  if (!series)
    return FALSE;
  const GpuSpectrogramSummary *summary =
      spec_recording_analyse (job->recording, NULL, add_to_series, job, error);
  add_to_series (job, NULL, NULL, NULL);
  return spec_series_finish (series, summary ? summary->incomplete_reason : (*error)->message, TRUE,
             summary ? error : NULL) &&
      summary;
}

/* Files that are there */

static void
note_earlier_file (gpointer data, const char *path, guint64 number, gint64 utc)
{
  Job *job = data;
  const gint64 period = spec_pattern_has_utc (job->pattern)
      ? spec_series_find_period (utc, spec_split_get_time ())
      : (gint64) (number + job->first_number);
  GPtrArray *paths = g_hash_table_lookup (job->earlier, &period);
  if (!paths) {
    paths = g_ptr_array_new_with_free_func (g_free);
    g_hash_table_insert (job->earlier, g_memdup2 (&period, sizeof period), paths);
  }
  g_ptr_array_add (paths, g_strdup (path));
}

static gint64
get_integer (json_object *record, const char *name)
{
  return json_object_get_int64 (spec_json_find (record, name, json_type_int));
}

/* Fails unless the name is free, or its file is an earlier one of this command that may be made
 * again. As in a batch, an archive that has moved keeps its files. `is_finished` may be NULL. */
static gboolean
examine (const Job *job, const char *path, gboolean *is_finished, GError **error)
{
  g_autofree char *json_path = spec_result_dup_json_path (path);
  GStatBuf array = {0};
  if (g_stat (path, &array) != 0 && !g_file_test (json_path, G_FILE_TEST_EXISTS))
    return TRUE;
  g_autoptr (json_object) about =
      g_file_test (json_path, G_FILE_TEST_IS_REGULAR) ? json_object_from_file (json_path) : NULL;
  json_object *record = spec_json_find (about, RECORD, json_type_object);
  const char *uri = spec_json_get_text (record, "source");
  const char *settings = spec_json_get_text (record, "settings");
  g_autofree char *source = uri ? g_filename_from_uri (uri, NULL, NULL) : NULL;

  const char *problem = NULL;
  if (!source || !settings)
    problem = "was not written by levels --split";
  else if (get_integer (record, "split_ns") != (gint64) spec_split_get_time ())
    problem = "was written with another --split";
  else if (g_file_test (source, G_FILE_TEST_EXISTS) && !spec_is_same_file (source, job->source))
    problem = "holds the levels of another input";
  if (problem)
    g_set_error (error, G_FILE_ERROR, G_FILE_ERROR_EXIST,
        "%s %s, so it is kept. Choose another name, or remove that file and its JSON file.", path,
        problem);
  else if (is_finished)
    *is_finished = g_strcmp0 (spec_json_get_text (record, "audio"), job->period->digest) == 0 &&
        get_integer (record, "array_bytes") == array.st_size &&
        spec_signature_matches (job->signature, settings);
  return !problem;
}

/* Periods */

static gboolean
add_to_period (gpointer data, SpecContents *contents, const SpecRows *rows, GError **error)
{
  Job *job = data;
  if (!job->result) {
    g_autofree char *path = spec_pattern_fill (
        job->pattern, job->period->number - job->first_number, rows->times.utc, error);
    if (!path || !examine (job, path, NULL, error) ||
        !(job->result = spec_result_open_whole (path, job->format, error)))
      return FALSE;
  }
  spec_result_add_clipped (job->result, &rows->clipped, rows->count);
  return spec_result_set_contents (job->result, contents, error) &&
      spec_result_write (job->result, rows, error);
}

static json_object *
make_record (const Job *job)
{
  g_autofree char *uri = g_filename_to_uri (job->source, NULL, NULL);
  json_object *record = json_object_new_object ();
  spec_json_set_text (record, "source", uri);
  spec_json_set_text (record, "audio", job->period->digest);
  spec_json_set_text (record, "settings", job->signature);
  spec_json_set_integer (record, "split_ns", (gint64) spec_split_get_time ());
  spec_json_set_integer (record, "array_bytes", (gint64) spec_result_get_bytes (job->result));
  return record;
}

/* A period whose first time has changed gets another name. Its earlier file goes first, so that no
 * row is ever there twice. */
static gboolean
finish_period (Job *job, const GPtrArray *earlier, const char *reason, GError **error)
{
  for (guint i = 0; i < job->common_warnings->len; i++)
    spec_result_add_warning (job->result, job->common_warnings->pdata[i]);
  for (char *text; (text = g_async_queue_try_pop (job->warnings)); g_free (text))
    spec_result_add_warning (job->result, text);
  for (guint i = 0; earlier && i < earlier->len; i++) {
    g_autofree char *json_path = spec_result_dup_json_path (earlier->pdata[i]);
    if (!spec_is_same_file (earlier->pdata[i], spec_result_get_path (job->result)) &&
        g_unlink (earlier->pdata[i]) == 0)
      g_unlink (json_path);
  }
  spec_result_set_record (job->result, RECORD, make_record (job));
  spec_result_make_durable (job->result);
  if (!spec_result_finish (job->result, reason, error))
    return FALSE;
  announce (job, job->result, reason);
  return TRUE;
}

static gboolean
do_period (Job *job, guint *skipped, GError **error)
{
  const GPtrArray *earlier = g_hash_table_lookup (job->earlier, &job->period->number);
  gboolean is_finished = FALSE;
  for (guint i = 0; earlier && i < earlier->len; i++)
    if (!examine (job, earlier->pdata[i], &is_finished, error))
      return FALSE;
  if (is_finished && earlier->len == 1) {
    ++*skipped;
    return TRUE;
  }
  const GpuSpectrogramSummary *summary =
      spec_recording_analyse (job->recording, job->period, add_to_period, job, error);
  g_autoptr (SpecResult) result = job->result;
  const gboolean done =
      summary && (!result || finish_period (job, earlier, summary->incomplete_reason, error));
  job->result = NULL;
  return done;
}

static gboolean
split_recording (Job *job, GError **error)
{
  g_autoptr (GPtrArray) periods =
      spec_recording_list_periods (job->recording, spec_split_get_time (), error);
  if (!periods)
    return FALSE;
  g_autoptr (GPtrArray) common = job->common_warnings = g_ptr_array_new_with_free_func (g_free);
  for (char *text; (text = g_async_queue_try_pop (job->warnings));)
    g_ptr_array_add (common, text);
  g_autoptr (GHashTable) earlier = job->earlier = g_hash_table_new_full (
      g_int64_hash, g_int64_equal, g_free, (GDestroyNotify) g_ptr_array_unref);
  job->first_number = periods->len ? ((SpecPeriod *) periods->pdata[0])->number : 0;
  spec_pattern_list (job->pattern, note_earlier_file, job);

  guint skipped = 0;
  for (guint i = 0; i < periods->len; i++) {
    job->period = periods->pdata[i];
    if (spec_options_is_in_share (i) && !do_period (job, &skipped, error))
      return FALSE;
  }
  if (job->written + skipped == 0 && !spec_options_has_shares ())
    spec_say ("WARNING: No file was written: there is no audio as long as one frame.");
  else if (!spec_is_quiet ())
    spec_print_result ("files: %u written, %u finished before", job->written, skipped);
  return TRUE;
}

/* The defaults that depend on the rate count too. */
static char *
sign (const SpecChoices *choices, gdouble rate)
{
  g_auto (SpecChoices) complete = {0};
  spec_choices_copy (&complete, choices);
  spec_levels_fit_to_rate (&complete, rate, NULL);
  return spec_signature_new (&complete);
}

static gboolean
split (Job *job, const char *input, const char *output, const SpecChoices *choices, GError **error)
{
  GpuSpectrogramRequest request;
  if (!spec_array_make_request (&request, input, error))
    return FALSE;
  request.warn = warn;
  request.data = job;
  g_autoptr (GpuSpectrogramExtractor) extractor =
      spec_extractor_new (choices, spec_levels_fit_to_recording);
  spec_catch_signals ();
  g_autoptr (SpecRecording) recording = job->recording =
      spec_recording_open (extractor, &request, error);
  if (!recording)
    return FALSE;

  const SpecReaderInfo *info = spec_recording_get_info (recording);
  g_autofree char *source = job->source = g_canonicalize_filename (input, NULL);
  g_autofree char *signature = job->signature = sign (choices, info->rate);
  g_autofree char *pattern = job->pattern =
      spec_split_prepare_pattern (output, spec_is_clock_utc (info->start_utc), error);
  if (!pattern)
    return FALSE;
  job->format = spec_file_format_for_name (pattern);
  return (info->is_pipe ? split_pipe : split_recording) (job, error);
}

gboolean
spec_levels_write_split (
    const char *input, const char *output, const SpecChoices *choices, GError **error)
{
  if (choices->values.analysis.average_time == 0)
    return spec_refuse_usage (
        error, "--split needs rows that follow the clock. Use --interval in place of average.");
  g_autoptr (GAsyncQueue) warnings = g_async_queue_new_full (g_free);
  g_autoptr (GError) cause = NULL;
  if (split (&(Job){.warnings = warnings}, input, output, choices, &cause))
    return TRUE;
  if (g_error_matches (cause, SPEC_ERROR, SPEC_ERROR_STOPPED))
    g_set_error (error, SPEC_SIGNAL_ERROR, spec_get_caught_signal (),
        "Stopped. The same command goes on from here.");
  else
    g_propagate_error (error, g_steal_pointer (&cause));
  return FALSE;
}
