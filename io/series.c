#include "io/series.h"

#include <stdatomic.h>

#include "engine/plan/framing.h"

/* A clock that drifts may step back this far, and its rows stay in the file that has begun. */
#define MOST_DRIFT (5 * (gint64) SPEC_SECOND)

/* A file with what its JSON will say of it. */
typedef struct {
  SpecResult *result;
  char *reason;
} File;

struct SpecSeries {
  SpecSeriesOptions options;
  gboolean is_pattern;
  char *pattern;
  guint64 next_number;

  File open;
  gint64 period;       /* of the open file, or SPEC_UNKNOWN_TIME */
  GPtrArray *warnings; /* they wait for a file */

  SpecContents *contents; /* of the latest row */
  gboolean run_has_ended;

  /* The finisher has the file before the open one. */
  GThread *finisher;
  File ended;
  _Atomic gboolean finisher_is_done;
};

gint64
spec_series_get_clock (const SpecRowTimes *times)
{
  return times->utc != SPEC_UNKNOWN_TIME ? times->utc : times->stream;
}

gint64
spec_series_find_period (gint64 clock, guint64 split_time)
{
  return spec_divide_down (clock, (gint64) split_time);
}

/* Opening a file */

static void
pass_number (gpointer data, const char *path, guint64 number, gint64 utc)
{
  SpecSeries *self = data;
  self->next_number = MAX (self->next_number, number + 1);
}

static void
find_next_number (SpecSeries *self)
{
  self->next_number = 0;
  if (spec_pattern_has_number (self->pattern))
    spec_pattern_list (self->pattern, pass_number, self);
}

/* The next file may be an hour away, which is too late to learn of a mistake. */
static gboolean
check_folder (const char *pattern, GError **error)
{
  g_autofree char *name = spec_pattern_fill (pattern, 0, g_get_real_time () * 1000, NULL);
  g_auto (SpecOutputFile) file = {0};
  g_autoptr (GError) cause = NULL;
  spec_output_file_init (&file, name, SPEC_OUTPUT_NAMED);
  if (spec_pattern_folder_varies (pattern) || spec_output_file_begin (&file, &cause) ||
      cause->code == SPEC_OUTPUT_ERROR_BUSY)
    return TRUE;
  g_propagate_error (error, g_steal_pointer (&cause));
  return FALSE;
}

static char *
make_pattern (const SpecSeries *self, const char *location, GError **error)
{
  if (!self->is_pattern && !spec_pattern_has_utc (location))
    return spec_pattern_quote (location);
  return spec_pattern_check (location, error) ? g_strdup (location) : NULL;
}

gboolean
spec_series_set_location (SpecSeries *self, const char *location, GError **error)
{
  g_autofree char *pattern = make_pattern (self, location, error);
  if (!pattern || !check_folder (pattern, error))
    return FALSE;
  g_free (self->pattern);
  self->pattern = g_steal_pointer (&pattern);
  find_next_number (self);
  return TRUE;
}

static gboolean
is_taken (const char *path)
{
  g_autofree char *json_path = spec_result_dup_json_path (path);
  struct stat status;
  return lstat (path, &status) == 0 || lstat (json_path, &status) == 0;
}

/* Without a number in the pattern, later attempts are told apart before the name's ending. */
static char *
make_name (SpecSeries *self, gint64 utc, guint attempt, GError **error)
{
  g_autofree char *path = spec_pattern_fill (self->pattern, self->next_number++, utc, error);
  if (!path || attempt == 0 || spec_pattern_has_number (self->pattern))
    return g_steal_pointer (&path);
  const char *dot = strrchr (path, '.');
  const char *ending = dot && !strchr (dot, '/') ? dot : path + strlen (path);
  return g_strdup_printf ("%.*s_%u%s", (int) (ending - path), path, attempt, ending);
}

static SpecResult *
open_free_name (SpecSeries *self, gint64 utc, GError **error)
{
  for (guint attempt = 0;; attempt++) {
    g_autofree char *path = make_name (self, utc, attempt, error);
    if (!path)
      return NULL;
    if (is_taken (path))
      continue;
    g_autofree char *folder = g_path_get_dirname (path);
    if (spec_pattern_folder_varies (self->pattern))
      g_mkdir_with_parents (folder, 0777);

    /* Another writer may take the name at this very moment. */
    g_autoptr (GError) cause = NULL;
    g_autoptr (SpecResult) result = spec_result_open_growing (path, self->options.format, &cause);
    if (result && !spec_result_holds_earlier (result))
      return g_steal_pointer (&result);
    if (!result && !g_error_matches (cause, SPEC_OUTPUT_ERROR, SPEC_OUTPUT_ERROR_BUSY)) {
      g_propagate_error (error, g_steal_pointer (&cause));
      return NULL;
    }
  }
}

static gboolean
open_first (SpecSeries *self, const char *location, GError **error)
{
  if (!self->is_pattern) {
    self->open.result = spec_result_open_growing (location, self->options.format, error);
  } else if (spec_pattern_has_utc (location)) {
    return check_folder (location, error);
  } else if (spec_pattern_has_number (location)) {
    self->open.result = open_free_name (self, SPEC_UNKNOWN_TIME, error);
  } else {
    g_autofree char *name = g_filename_display_name (location);
    g_set_error (error, SPEC_OUTPUT_ERROR, SPEC_OUTPUT_ERROR_NAME,
        "Split files need names of their own, so \"%s\" must hold " SPEC_PATTERN_UTC
        " for the time, or %%d (or %%05d) for a number.",
        name);
  }
  return self->open.result != NULL;
}

SpecSeries *
spec_series_open (const char *location, const SpecSeriesOptions *options, GError **error)
{
  g_autoptr (SpecSeries) self = g_new0 (SpecSeries, 1);
  self->options = *options;
  self->is_pattern = options->is_split || options->split_time || spec_pattern_has_utc (location);
  self->period = SPEC_UNKNOWN_TIME;
  self->warnings = g_ptr_array_new_with_free_func (g_free);
  self->pattern = make_pattern (self, location, error);
  if (!self->pattern)
    return NULL;
  find_next_number (self);
  return open_first (self, location, error) ? g_steal_pointer (&self) : NULL;
}

/* Ending a file */

static void
close_file (File *file)
{
  g_clear_pointer (&file->result, spec_result_close);
  g_clear_pointer (&file->reason, g_free);
}

static gboolean
finish_file (const SpecSeries *self, const File *file, const char *reason, GError **error)
{
  reason = file->reason ? file->reason : reason;
  if (!spec_result_finish (file->result, reason, error))
    return FALSE;
  self->options.announce (self->options.data, file->result, reason);
  return TRUE;
}

static gpointer
finish_ended_file (gpointer data)
{
  SpecSeries *self = data;
  GError *error = NULL;
  spec_result_make_durable (self->ended.result);
  finish_file (self, &self->ended, NULL, &error);
  close_file (&self->ended);
  self->finisher_is_done = TRUE;
  return error;
}

static gboolean
wait_for_finisher (SpecSeries *self, GError **error)
{
  GError *failure = self->finisher ? g_thread_join (g_steal_pointer (&self->finisher)) : NULL;
  self->finisher_is_done = FALSE;
  if (failure)
    g_propagate_error (error, failure);
  return failure == NULL;
}

gboolean
spec_series_split (SpecSeries *self, GError **error)
{
  if (!self->open.result)
    return TRUE;
  if (spec_result_get_rows (self->open.result) == 0) {
    g_clear_pointer (&self->open.result, spec_result_close);
    find_next_number (self);
    return TRUE;
  }
  if (!wait_for_finisher (self, error))
    return FALSE;
  self->ended = self->open;
  self->open = (File){0};
  self->period = SPEC_UNKNOWN_TIME;
  self->finisher = g_thread_new ("finisher", finish_ended_file, self);
  return TRUE;
}

gboolean
spec_series_finish (SpecSeries *self, const char *reason, gboolean syncs, GError **error)
{
  SpecResult *result = self->open.result;
  if (!wait_for_finisher (self, error))
    return FALSE;
  /* A service that fails at each start would otherwise fill the folder with empty files. */
  if (result && reason && self->is_pattern && spec_result_get_rows (result) == 0)
    close_file (&self->open);
  if (!self->open.result)
    return TRUE;
  if (syncs || self->is_pattern)
    spec_result_make_durable (result);
  return finish_file (self, &self->open, reason, error);
}

void
spec_series_close (SpecSeries *self)
{
  wait_for_finisher (self, NULL);
  close_file (&self->open);
  g_clear_pointer (&self->contents, spec_contents_unref);
  g_ptr_array_unref (self->warnings);
  g_free (self->pattern);
  g_free (self);
}

/* Rows */

static gboolean
fits_open_file (const SpecSeries *self, const SpecRowTimes *times)
{
  const guint64 split_time = self->options.split_time;
  const gint64 clock = spec_series_get_clock (times);
  if (self->period == SPEC_UNKNOWN_TIME || clock == SPEC_UNKNOWN_TIME)
    return TRUE;
  const gint64 allowing_drift = MIN (clock, G_MAXINT64 - MOST_DRIFT) + MOST_DRIFT;
  return spec_series_find_period (clock, split_time) <= self->period &&
      spec_series_find_period (allowing_drift, split_time) >= self->period;
}

/* The first row is known to fit. */
static gsize
count_fitting_rows (const SpecSeries *self, SpecFramePeriod period, const SpecRows *rows)
{
  gsize low = 1;
  for (gsize high = rows->count; low < high;) {
    const gsize middle = low + (high - low) / 2;
    const SpecRowTimes times = spec_row_times_advance (rows->times, period, middle);
    if (fits_open_file (self, &times))
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

/* Makes the open file the one that a row with these times belongs in. */
static gboolean
prepare_file (SpecSeries *self, SpecContents *contents, const SpecRowTimes *times, GError **error)
{
  const gboolean is_alike = self->contents && spec_contents_equal (self->contents, contents);
  if (self->contents && !is_alike && self->is_pattern &&
      !(spec_series_split (self, error) && wait_for_finisher (self, error)))
    return FALSE;
  if (!fits_open_file (self, times) && !spec_series_split (self, error))
    return FALSE;

  const gboolean is_new = !self->open.result;
  if (is_new && !(self->open.result = open_free_name (self, times->utc, error)))
    return FALSE;
  for (guint i = 0; i < self->warnings->len; i++)
    spec_result_add_warning (self->open.result, self->warnings->pdata[i]);
  g_ptr_array_set_size (self->warnings, 0);
  if (!spec_result_set_contents (self->open.result, contents, error))
    return FALSE;
  if (is_new && is_alike)
    spec_result_continue_run (self->open.result);

  const gint64 clock = spec_series_get_clock (times);
  if (self->options.split_time && self->period == SPEC_UNKNOWN_TIME && clock != SPEC_UNKNOWN_TIME)
    self->period = spec_series_find_period (clock, self->options.split_time);
  g_clear_pointer (&self->contents, spec_contents_unref);
  self->contents = spec_contents_ref (contents);
  return TRUE;
}

gboolean
spec_series_write (SpecSeries *self, SpecContents *contents, const SpecRows *rows, GError **error)
{
  if (self->finisher_is_done && !wait_for_finisher (self, error))
    return FALSE;
  self->run_has_ended |= rows->starts_run;
  const SpecFramePeriod period = contents->frames.period;
  for (gsize done = 0; done < rows->count;) {
    SpecRows part = *rows;
    part.values = (const guint8 *) rows->values + done * contents->row_bytes;
    part.count -= done;
    part.times = spec_row_times_advance (rows->times, period, done);
    part.starts_run = self->run_has_ended;
    if (!prepare_file (self, contents, &part.times, error))
      return FALSE;
    part.count = count_fitting_rows (self, period, &part);
    if (!spec_result_write (self->open.result, &part, error))
      return FALSE;
    if (part.clipped.counts)
      part.clipped.counts += done * part.clipped.channels;
    spec_result_add_clipped (self->open.result, &part.clipped, part.count);
    self->run_has_ended = FALSE;
    done += part.count;
  }
  return TRUE;
}

void
spec_series_add_warning (SpecSeries *self, const char *text)
{
  if (self->open.result)
    spec_result_add_warning (self->open.result, text);
  else if (self->warnings->len <= SPEC_MOST_WARNINGS)
    g_ptr_array_add (self->warnings, g_strdup (text));
}

void
spec_series_fall_short (SpecSeries *self, const char *reason)
{
  if (!self->open.reason)
    self->open.reason = g_strdup (reason);
}

SpecResult *
spec_series_get_result (const SpecSeries *self)
{
  return self->open.result;
}

gboolean
spec_series_has_rows (const SpecSeries *self)
{
  return self->contents != NULL;
}
