#include "cli/batch/output.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/file.h>

#include "cli/array.h"
#include "gst/elements/sink/foreign.h"
#include "gst/elements/sink/io.h"
#include "gst/elements/sink/json.h"

void
spec_batch_output_fail (SpecBatchOutput *self, GError *error)
{
  self->outcome.kind = SPEC_OUTCOME_FAILED;
  if (self->outcome.error)
    g_error_free (error);
  else
    self->outcome.error = error;
}

static void
add_to_origin (SpecOrigin *origin, const GStatBuf *status)
{
  const gint64 modified_us =
      (gint64) status->st_mtim.tv_sec * G_USEC_PER_SEC + status->st_mtim.tv_nsec / 1000;
  origin->modified_us = origin->bytes ? MAX (origin->modified_us, modified_us) : modified_us;
  origin->bytes += status->st_size;
}

static gboolean
read_origin (SpecBatchOutput *self, GError **error)
{
  const SpecBatchInput *source = self->source;
  GStatBuf status;
  const char *problem = source->problem;
  if (!problem && g_stat (source->path, &status) != 0) {
    g_set_error (error, G_FILE_ERROR, G_FILE_ERROR_FAILED, "Could not read \"%s\": %s.",
        source->path, g_strerror (errno));
    return FALSE;
  }
  if (!problem && !S_ISREG (status.st_mode))
    problem = "It is a folder, pipe or device.";
  if (problem) {
    g_set_error_literal (error, G_FILE_ERROR, G_FILE_ERROR_INVAL, problem);
    return FALSE;
  }
  self->origin.path = source->path;
  add_to_origin (&self->origin, &status);

  /* A SigMF description has its samples in a second file. */
  if (g_str_has_suffix (source->path, ".sigmf-meta")) {
    g_autofree char *samples = g_strdup (source->path);
    memcpy (samples + strlen (samples) - strlen ("data"), "data", sizeof "data");
    if (g_stat (samples, &status) == 0)
      add_to_origin (&self->origin, &status);
  }
  return TRUE;
}

static int
create_draft (const char *path)
{
  const int fd = spec_io_open (path, NULL);
  if (fd >= 0)
    return fd;
  g_autofree char *folder = g_path_get_dirname (path);
  return g_mkdir_with_parents (folder, 0777) == 0
      ? open (path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666)
      : -1;
}

/* Some file systems have no locks, which is no error. */
static gboolean
lock_draft (SpecBatchOutput *self, GError **error)
{
  const int fd = create_draft (self->paths.draft_array);
  if (fd < 0)
    return spec_io_fail (self->paths.array, GST_RESOURCE_ERROR_OPEN_WRITE, error);
  if (flock (fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    g_set_error (error, G_FILE_ERROR, G_FILE_ERROR_AGAIN,
        "Another batch is writing its output. Give each batch its own --share.");
    close (fd);
    return FALSE;
  }
  self->npy = spec_npy_new_for_fd (fd, self->paths.array);
  return TRUE;
}

static gboolean
prepare (SpecBatchOutput *self, gboolean force, GError **error)
{
  const SpecPaths *paths = &self->paths;
  if (!read_origin (self, error) ||
      !spec_json_check_replaceable (paths->json, &self->has_older_json, error))
    return FALSE;
  if (self->has_older_json && !force &&
      !spec_record_examine (&self->origin, paths, &self->outcome, error))
    return FALSE;
  gboolean has_array = FALSE;
  if (self->outcome.kind == SPEC_OUTCOME_SKIPPED)
    return TRUE;
  if (!spec_npy_check_replaceable (paths->array, &has_array, error))
    return FALSE;
  /* A batch that is killed between its two renames leaves the array beside a draft. */
  if (has_array && !self->has_older_json && !g_file_test (paths->draft_json, G_FILE_TEST_EXISTS))
    return spec_refuse_to_replace (
        paths->array, "an array with gpuspectrogram's JSON file beside it", error);
  return lock_draft (self, error);
}

SpecBatchOutput *
spec_batch_output_new (const SpecBatchInput *source, const char *folder,
    const SpecSignature *signature, gboolean force)
{
  SpecBatchOutput *self = g_new0 (SpecBatchOutput, 1);
  self->source = source;
  self->paths = spec_paths_choose (folder, source->name);
  self->outcome.warnings = g_ptr_array_new_with_free_func (g_free);
  self->earlier_runs = g_ptr_array_new_with_free_func (g_free);
  self->origin.signature = signature;
  self->run.start = (SpecRowTimes){.utc = SPEC_UNKNOWN_TIME, .audio = SPEC_UNKNOWN_TIME};
  GError *error = NULL;
  if (!prepare (self, force, &error))
    spec_batch_output_fail (self, error);
  return self;
}

void
spec_batch_output_free (SpecBatchOutput *self)
{
  if (self->npy) {
    g_unlink (self->paths.draft_json);
    g_unlink (self->paths.draft_array);
    spec_npy_close (self->npy);
  }
  g_clear_pointer (&self->contents, spec_contents_unref);
  g_clear_error (&self->outcome.error);
  g_ptr_array_unref (self->outcome.warnings);
  g_ptr_array_unref (self->earlier_runs);
  g_free (self->shortfall);
  spec_paths_clear (&self->paths);
  g_free (self);
}

void
spec_batch_output_set_contents (SpecBatchOutput *self, SpecContents *contents)
{
  if (self->outcome.error || contents == self->contents)
    return;
  g_clear_pointer (&self->contents, spec_contents_unref);
  self->contents = spec_contents_ref (contents);
  GError *error = NULL;
  if (!spec_npy_reset (self->npy, &contents->shape, &error))
    spec_batch_output_fail (self, error);
}

void
spec_batch_output_set_row_times (SpecBatchOutput *self, const SpecFrameTimes *times)
{
  if (self->outcome.error)
    return;
  /* The first interval may start before the file does, so it is counted back from its end. */
  const gint64 start = (gint64) times->end - (gint64) self->contents->info->average_time;
  const SpecRowTimes row_times = {.stream = start,
      .running = start,
      .utc = times->utc == SPEC_NO_TIME ? SPEC_UNKNOWN_TIME : (gint64) times->utc,
      .audio = (gint64) times->audio_time};
  const guint64 row = spec_npy_get_rows (self->npy);
  if (row > 0 && spec_run_entry_fits (&self->run, self->contents, row, &row_times))
    return;
  if (row > 0)
    g_ptr_array_add (self->earlier_runs, spec_run_entry_to_json (&self->run));
  self->run = (SpecRunEntry){.first_row = row, .start = row_times};
}

void
spec_batch_output_append (SpecBatchOutput *self, const void *rows, gsize count)
{
  GError *error = NULL;
  if (!self->outcome.error && !spec_npy_append (self->npy, rows, count, &error))
    spec_batch_output_fail (self, error);
}

static gboolean
write_json (SpecBatchOutput *self, GError **error)
{
  if (spec_npy_get_rows (self->npy) > 0)
    g_ptr_array_add (self->earlier_runs, spec_run_entry_to_json (&self->run));
  g_autofree char *record =
      spec_record_to_json (&self->origin, spec_npy_get_bytes (self->npy), &self->outcome);
  g_autoptr (GString) text = spec_json_compose (
      spec_contents_get_head (self->contents), self->earlier_runs, self->shortfall, record);
  const int fd = open (self->paths.draft_json, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  const gboolean written = fd >= 0 && spec_io_write (fd, text->str, text->len, 0) == text->len;
  const gboolean closed = fd >= 0 && close (fd) == 0;
  return (written && closed) || spec_io_fail (self->paths.json, GST_RESOURCE_ERROR_WRITE, error);
}

static gboolean
rename_drafts (SpecBatchOutput *self, GError **error)
{
  const SpecPaths *paths = &self->paths;
  /* An older JSON file must never stand beside the new array. */
  if (self->has_older_json)
    g_unlink (paths->json);
  if (g_rename (paths->draft_array, paths->array) != 0)
    return spec_io_fail (paths->array, GST_RESOURCE_ERROR_WRITE, error);
  return g_rename (paths->draft_json, paths->json) == 0 ||
      spec_io_fail (paths->json, GST_RESOURCE_ERROR_WRITE, error);
}

void
spec_batch_output_publish (SpecBatchOutput *self)
{
  if (self->outcome.error)
    return;
  self->outcome.complete = !self->shortfall;
  if (self->outcome.frames == 0)
    g_ptr_array_add (self->outcome.warnings, g_strdup (SPEC_EMPTY_ARRAY_WARNING));
  GError *error = NULL;
  if (spec_npy_flush (self->npy, &error) && write_json (self, &error) &&
      rename_drafts (self, &error))
    g_clear_pointer (&self->npy, spec_npy_close);
  else
    spec_batch_output_fail (self, error);
}
