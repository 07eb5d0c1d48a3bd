#include "cli/batch/output.h"

#include <errno.h>
#include <glib/gstdio.h>

#include "cli/batch/signature.h"
#include "io/folders.h"

#define LONGEST_STEM (NAME_MAX - sizeof ".json" + 1)

/* The input's ending is kept, so x.wav and x.flac get x.wav.npy and x.flac.npy. */
static char *
choose_name (const char *source_name)
{
  const char *slash = strrchr (source_name, '/');
  const char *stem = slash ? slash + 1 : source_name;
  if (strlen (stem) <= LONGEST_STEM)
    return g_strconcat (source_name, ".npy", NULL);
  g_autofree char *hash = g_compute_checksum_for_string (G_CHECKSUM_SHA1, stem, -1);
  const char *cut = g_utf8_find_prev_char (stem, stem + LONGEST_STEM - strlen (hash));
  return g_strdup_printf (
      "%.*s%s.npy", (int) ((cut ? cut : stem) - source_name), source_name, hash);
}

static void
count_source_file (SpecBatchOutput *self, const GStatBuf *status)
{
  const gint64 modified_us =
      (gint64) status->st_mtim.tv_sec * G_USEC_PER_SEC + status->st_mtim.tv_nsec / 1000;
  self->source_modified_us =
      self->source_bytes ? MAX (self->source_modified_us, modified_us) : modified_us;
  self->source_bytes += status->st_size;
}

static gboolean
examine_source (SpecBatchOutput *self, GError **error)
{
  const SpecBatchInput *source = self->source;
  GStatBuf status;
  if (source->problem) {
    /* The one problem that a list's line can have is that another line has its output. */
    g_set_error_literal (error, SPEC_OUTPUT_ERROR,
        source->line ? SPEC_OUTPUT_ERROR_BUSY : SPEC_OUTPUT_ERROR_OPEN, source->problem);
    return FALSE;
  }
  const gboolean exists = g_stat (source->path, &status) == 0;
  if (!exists || !S_ISREG (status.st_mode)) {
    g_set_error (error, G_FILE_ERROR, G_FILE_ERROR_FAILED, "Could not read \"%s\": %s.",
        source->path, exists ? "it is a folder, pipe or device" : g_strerror (errno));
    return FALSE;
  }
  count_source_file (self, &status);

  /* A SigMF description has its samples in a second file. */
  if (g_str_has_suffix (source->path, ".sigmf-meta")) {
    g_autofree char *samples = g_strdup (source->path);
    memcpy (samples + strlen (samples) - strlen ("data"), "data", sizeof "data");
    if (g_stat (samples, &status) == 0)
      count_source_file (self, &status);
  }
  return TRUE;
}

/* A URI holds any file name as valid JSON. */
static json_object *
make_record (const SpecBatchOutput *self)
{
  g_autofree char *uri = g_filename_to_uri (self->source->path, NULL, NULL);
  json_object *record = json_object_new_object ();
  spec_json_set_text (record, "source", uri);
  spec_json_set_text (record, "settings", self->batch->signature);
  spec_json_set_integer (record, "source_bytes", self->source_bytes);
  spec_json_set_integer (record, "source_modified_us", self->source_modified_us);
  spec_json_set_integer (record, "array_bytes", (gint64) spec_result_get_bytes (self->result));
  spec_json_set_integer (record, "frames", (gint64) self->frames);
  spec_json_set_number (record, "seconds", self->seconds);
  spec_json_set_texts (record, "warnings", self->warnings);
  return record;
}

/* An archive that has moved keeps its outputs; one that is still there does too. */
static gboolean
check_owner (json_object *record, const char *path, GError **error)
{
  const char *uri = spec_json_get_text (record, "source");
  g_autofree char *owner = uri ? g_filename_from_uri (uri, NULL, NULL) : NULL;
  if (!owner || spec_is_same_file (owner, path) || !g_file_test (owner, G_FILE_TEST_EXISTS))
    return TRUE;
  g_set_error (error, SPEC_OUTPUT_ERROR, SPEC_OUTPUT_ERROR_BUSY,
      "Its output's name is taken by that of \"%s\". Use another output folder, or --force.",
      owner);
  return FALSE;
}

static gboolean
has_integer (json_object *record, const char *name, gint64 value)
{
  json_object *member = spec_json_find (record, name, json_type_int);
  return member && json_object_get_int64 (member) == value;
}

/* Marks the output as skipped if it is finished, and was made from this source with these settings.
 * That of a file that is cut short is finished too: another try would give the same. */
static void
skip_if_current (SpecBatchOutput *self, json_object *about, const char *array_path)
{
  json_object *record = json_object_object_get (about, "batch");
  const char *settings = spec_json_get_text (record, "settings");
  json_object *warnings = spec_json_find (record, "warnings", json_type_array);
  const gboolean complete =
      json_object_get_boolean (spec_json_find (about, "complete", json_type_boolean));
  GStatBuf array;
  if (!settings || !warnings || !(complete || spec_json_get_text (about, "incomplete_reason")) ||
      !has_integer (record, "source_bytes", self->source_bytes) ||
      !has_integer (record, "source_modified_us", self->source_modified_us) ||
      !spec_signature_matches (self->batch->signature, settings) ||
      g_stat (array_path, &array) != 0 || !has_integer (record, "array_bytes", array.st_size))
    return;

  self->outcome = SPEC_OUTCOME_SKIPPED;
  self->complete = complete;
  self->frames = json_object_get_uint64 (json_object_object_get (record, "frames"));
  self->seconds = json_object_get_double (json_object_object_get (record, "seconds"));
  for (gsize i = 0; i < json_object_array_length (warnings); i++)
    g_ptr_array_add (self->warnings,
        g_strdup (json_object_get_string (json_object_array_get_idx (warnings, i))));
}

static gboolean
prepare (SpecBatchOutput *self, GError **error)
{
  if (!examine_source (self, error))
    return FALSE;
  g_autofree char *path = g_build_filename (self->batch->folder, self->name, NULL);
  g_autofree char *json_path = spec_result_dup_json_path (path);
  const gboolean has_earlier =
      !self->batch->force && g_file_test (json_path, G_FILE_TEST_IS_REGULAR);
  g_autoptr (json_object) about = has_earlier ? json_object_from_file (json_path) : NULL;
  if (!check_owner (json_object_object_get (about, "batch"), self->source->path, error))
    return FALSE;
  skip_if_current (self, about, path);
  return self->outcome == SPEC_OUTCOME_SKIPPED ||
      (self->result = spec_result_open_whole (path, SPEC_FILE_FORMAT_NPY, error));
}

void
spec_batch_output_open (SpecBatchOutput *self, const SpecBatch *batch, const SpecBatchInput *source)
{
  *self = (SpecBatchOutput){batch, source, .name = choose_name (source->name),
      .warnings = g_ptr_array_new_with_free_func (g_free)};
  if (!prepare (self, &self->error))
    self->outcome = SPEC_OUTCOME_FAILED;
}

void
spec_batch_output_finish (
    SpecBatchOutput *self, const GpuSpectrogramSummary *summary, const GError *error)
{
  if (summary) {
    self->frames = summary->shape.signal_frames;
    self->seconds = summary->seconds;
    self->complete = !summary->incomplete_reason;
    spec_result_set_record (self->result, "batch", make_record (self));
    spec_result_finish (self->result, summary->incomplete_reason, &self->error);
  } else {
    self->error = g_error_copy (error);
  }
  if (self->error)
    self->outcome = SPEC_OUTCOME_FAILED;
}

void
spec_batch_output_clear (SpecBatchOutput *self)
{
  g_clear_pointer (&self->result, spec_result_close);
  g_clear_error (&self->error);
  g_ptr_array_unref (self->warnings);
  g_free (self->name);
}
