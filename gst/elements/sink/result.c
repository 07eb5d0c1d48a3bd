#include "gst/elements/sink/result.h"

#include "gst/elements/sink/csv.h"
#include "gst/elements/sink/foreign.h"
#include "gst/elements/sink/json.h"

struct SpecResult {
  char *path;
  SpecNpy *npy; /* either this */
  SpecCsv *csv; /* or this */
  guint64 rows;
  SpecJsonFile *json;
  gboolean holds_earlier;
  SpecContents *described; /* at the head of the JSON file */
  SpecContents *current;

  gboolean in_run;
  SpecRunEntry run;
  gboolean run_is_stale; /* in the file, its entry lacks the count of audio frames */
};

static const SpecRowShape unknown_shape = {.rank = 2};

/* The JSON goes first: an older one may still say "complete". */
static gboolean
reset_files (SpecResult *result, const SpecContents *contents, GError **error)
{
  if (result->csv && contents &&
      (contents->clip.frames || contents->shape.type == SPEC_TYPE_COMPLEX64)) {
    g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
        "A CSV file holds neither clips nor complex values. Use format=npy.");
    return FALSE;
  }
  result->holds_earlier = FALSE;
  g_autofree char *head = spec_contents_describe_file (contents);
  if (!spec_json_file_reset (result->json, head, error))
    return FALSE;
  return result->csv
      ? spec_csv_reset (result->csv, contents, error)
      : spec_npy_reset (result->npy, contents ? &contents->shape : &unknown_shape, error);
}

/* NumPy's own header is the same as ours, so only the JSON file shows who wrote an array. */
static gboolean
check_array_is_ours (const char *path, GError **error)
{
  g_autofree char *json_path = spec_json_path_for (path);
  return g_file_test (json_path, G_FILE_TEST_EXISTS) ||
      spec_refuse_to_replace (path, "an array with gpuspectrogram's JSON file beside it", error);
}

static gboolean
open_files (SpecResult *result, SpecFileFormat format, GError **error)
{
  const char *path = result->path;
  const gboolean is_csv = format == SPEC_FILE_FORMAT_CSV;
  const gboolean replaceable = is_csv
      ? spec_csv_check_replaceable (path, &result->holds_earlier, error)
      : spec_npy_check_replaceable (path, &result->holds_earlier, error) &&
          (!result->holds_earlier || check_array_is_ours (path, error));
  result->json = replaceable ? spec_json_file_new (path, error) : NULL;
  if (result->json && is_csv)
    result->csv = spec_csv_open (path, error);
  else if (result->json)
    result->npy = spec_npy_open (path, error);
  return result->csv || result->npy;
}

SpecResult *
spec_result_open (const char *path, SpecFileFormat format, GError **error)
{
  SpecResult *result = g_new0 (SpecResult, 1);
  result->path = g_strdup (path);
  if (open_files (result, format, error) &&
      (result->holds_earlier || reset_files (result, NULL, error)))
    return result;
  spec_result_close (result);
  return NULL;
}

void
spec_result_close (SpecResult *result)
{
  g_clear_pointer (&result->csv, spec_csv_close);
  g_clear_pointer (&result->described, spec_contents_unref);
  g_clear_pointer (&result->current, spec_contents_unref);
  g_clear_pointer (&result->npy, spec_npy_close);
  g_clear_pointer (&result->json, spec_json_file_free);
  g_free (result->path);
  g_free (result);
}

const char *
spec_result_get_path (const SpecResult *result)
{
  return result->path;
}

char *
spec_result_dup_shape (const SpecResult *result)
{
  return spec_array_shape_to_string (
      result->rows, result->described ? &result->described->shape : &unknown_shape);
}

gboolean
spec_result_holds_earlier (const SpecResult *result)
{
  return result->holds_earlier;
}

const SpecContents *
spec_result_get_contents (const SpecResult *result)
{
  return result->rows ? result->described : NULL;
}

static gboolean
check_shape (const SpecResult *result, const SpecContents *contents, GError **error)
{
  g_autofree char *before = spec_row_shape_to_string (&result->described->shape);
  g_autofree char *after = spec_row_shape_to_string (&contents->shape);
  if (g_str_equal (before, after))
    return TRUE;
  g_autofree char *name = g_filename_display_name (result->path);
  g_set_error (error, GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT,
      "The shape changed from %s to %s, and \"%s\" can hold only one. With split=true and a %%d "
      "in location, each shape gets its own file.",
      before, after, name);
  return FALSE;
}

static gboolean
amend_run (SpecResult *result, GError **error)
{
  if (!result->run_is_stale)
    return TRUE;
  result->run_is_stale = FALSE;
  g_autofree char *text = spec_run_entry_to_json (&result->run);
  return spec_json_file_amend_run (result->json, text, error);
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
  if (!amend_run (result, error))
    return FALSE;
  if (!spec_result_get_contents (result)) {
    if (!reset_files (result, contents, error))
      return FALSE;
    replace_contents (&result->described, contents);
  } else if (!check_shape (result, contents, error)) {
    return FALSE;
  }
  replace_contents (&result->current, contents);
  spec_result_end_run (result);
  return TRUE;
}

void
spec_result_end_run (SpecResult *result)
{
  result->in_run = FALSE;
}

static gboolean
list_run (SpecResult *result, const SpecRowTimes *times, GError **error)
{
  const SpecContents *current = result->current;
  if (!amend_run (result, error))
    return FALSE;
  result->run = (SpecRunEntry){
      .first_row = result->rows,
      .start = *times,
      .continued = result->in_run && !current->info->average_time,
      .last_clip_frames = current->clip.frames,
      .audio_frames = -1,
      .own_contents = spec_contents_equal (current, result->described) ? NULL : current,
  };
  result->in_run = TRUE;
  g_autofree char *text = spec_run_entry_to_json (&result->run);
  return spec_json_file_add_run (result->json, text, error);
}

/* Only a run's last clip has fewer real frames than the rest, and the file says so at once. */
static gboolean
note_clip (SpecResult *result, GstBuffer *buffer, GError **error)
{
  const SpecClipFormat *format = &result->current->clip;
  if (format->frames == 0)
    return TRUE;
  spec_run_entry_add_clip (
      &result->run, buffer, result->rows - 1 - result->run.first_row, format->step);
  result->run_is_stale = TRUE;
  return result->run.last_clip_frames == format->frames || amend_run (result, error);
}

static gboolean
append_rows (
    SpecResult *result, const guint8 *data, gsize rows, const SpecRowTimes *times, GError **error)
{
  if (result->npy) {
    const gboolean written = spec_npy_append (result->npy, data, rows, error);
    result->rows = spec_npy_get_rows (result->npy);
    return written;
  }
  const GpuSpectrogramInfo *info = result->current->info;
  for (gsize row = 0; row < rows; row++, result->rows++) {
    const SpecRowTimes row_times = spec_row_times_advance (times, result->current, row);
    if (!spec_csv_append (result->csv, info, data + row * info->frame_bytes, &row_times, error))
      return FALSE;
  }
  return TRUE;
}

gboolean
spec_result_write (SpecResult *result, GstBuffer *buffer, const SpecRowTimes *times, GError **error)
{
  gsize rows = 0;
  if (!spec_contents_count_rows (result->current, gst_buffer_get_size (buffer), &rows, error))
    return FALSE;
  if (rows == 0)
    return TRUE;
  const gboolean continues_run =
      result->in_run && spec_run_entry_fits (&result->run, result->current, result->rows, times);
  if (!continues_run && !list_run (result, times, error))
    return FALSE;

  GstMapInfo map;
  if (!gst_buffer_map (buffer, &map, GST_MAP_READ)) {
    g_set_error (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_READ, "A buffer cannot be read.");
    return FALSE;
  }
  const gboolean written = append_rows (result, map.data, rows, times, error);
  gst_buffer_unmap (buffer, &map);
  return written && note_clip (result, buffer, error);
}

gboolean
spec_result_finish (SpecResult *result, const char *reason, GError **error)
{
  spec_result_end_run (result);
  if (!amend_run (result, error))
    return FALSE;
  if (result->holds_earlier && !reset_files (result, NULL, error))
    return FALSE;
  return (result->csv ? spec_csv_flush (result->csv, error)
                      : spec_npy_flush (result->npy, error)) &&
      spec_json_file_finish (result->json, reason, error);
}
