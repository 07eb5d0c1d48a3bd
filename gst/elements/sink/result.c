#include "gst/elements/sink/result.h"

#include "gst/elements/sink/foreign.h"
#include "gst/elements/sink/json.h"
#include "gst/elements/sink/utc.h"

/* Timestamps that move further than this within a run get an entry of their own. */
#define TIME_TOLERANCE GST_MSECOND

struct SpecResult {
  char *path;
  SpecNpy *npy;
  SpecJsonFile *json;
  gboolean holds_earlier;
  SpecContents *described; /* at the head of the JSON file */
  SpecContents *current;

  JsonObject *run; /* the open run's entry, or NULL */
  guint64 run_first_row;
  SpecRowTimes run_start;
};

/* The JSON goes first: an older one may still say "complete". */
static gboolean
reset_files (SpecResult *result, const SpecContents *contents, GError **error)
{
  static const SpecRowShape unknown = {.rank = 2};
  result->holds_earlier = FALSE;
  g_autoptr (JsonObject) description = spec_contents_describe_file (contents);
  return spec_json_file_reset (result->json, description, error) &&
      spec_npy_reset (result->npy, contents ? &contents->shape : &unknown, error);
}

/* NumPy's own header is the same as ours, so only the JSON file shows who wrote an array. */
static gboolean
check_array_is_ours (const char *path, GError **error)
{
  g_autofree char *json_path = spec_json_path_for (path);
  return g_file_test (json_path, G_FILE_TEST_EXISTS) ||
      spec_refuse_to_replace (path, "an array with gpuspectrogram's JSON file beside it", error);
}

SpecResult *
spec_result_open (const char *path, GError **error)
{
  SpecResult *result = g_new0 (SpecResult, 1);
  result->path = g_strdup (path);
  if (spec_npy_check_replaceable (path, &result->holds_earlier, error) &&
      (!result->holds_earlier || check_array_is_ours (path, error)) &&
      (result->json = spec_json_file_new (path, error)) &&
      (result->npy = spec_npy_open (path, error)) &&
      (result->holds_earlier || reset_files (result, NULL, error)))
    return result;
  spec_result_close (result);
  return NULL;
}

void
spec_result_close (SpecResult *result)
{
  spec_result_end_run (result);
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
  return spec_npy_dup_shape (result->npy);
}

gboolean
spec_result_holds_earlier (const SpecResult *result)
{
  return result->holds_earlier;
}

const SpecContents *
spec_result_get_contents (const SpecResult *result)
{
  return spec_npy_get_rows (result->npy) ? result->described : NULL;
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
  g_clear_pointer (&result->run, json_object_unref);
}

static gboolean
follows_on (const SpecResult *result, GstClockTime start, GstClockTime time)
{
  if (!GST_CLOCK_TIME_IS_VALID (time))
    return TRUE;
  const GstClockTime due = spec_contents_get_row_time (
      result->current, start, spec_npy_get_rows (result->npy) - result->run_first_row);
  return MAX (time, due) - MIN (time, due) <= TIME_TOLERANCE;
}

static gboolean
continues_run (const SpecResult *result, const SpecRowTimes *times)
{
  return result->run && follows_on (result, result->run_start.stream, times->stream) &&
      follows_on (result, result->run_start.utc, times->utc);
}

static void
describe_times (JsonObject *run, const SpecRowTimes *times)
{
  if (times->stream <= G_MAXINT64) {
    json_object_set_double_member (run, "start_time", (gdouble) times->stream / GST_SECOND);
    json_object_set_int_member (run, "start_time_ns", (gint64) times->stream);
  } else {
    json_object_set_null_member (run, "start_time");
    json_object_set_null_member (run, "start_time_ns");
  }
  if (times->running <= G_MAXINT64 && times->running != times->stream) {
    json_object_set_double_member (run, "running_time", (gdouble) times->running / GST_SECOND);
    json_object_set_int_member (run, "running_time_ns", (gint64) times->running);
  }
  if (times->utc <= G_MAXINT64) {
    g_autofree char *text = spec_utc_to_string (times->utc);
    json_object_set_string_member (run, "start_utc", text);
    json_object_set_int_member (run, "start_utc_ns", (gint64) times->utc);
  }
}

static gboolean
list_run (SpecResult *result, const SpecRowTimes *times, GError **error)
{
  const guint clip_frames = result->current->clip.frames;
  const gboolean continued = result->run != NULL;
  spec_result_end_run (result);
  result->run_first_row = spec_npy_get_rows (result->npy);
  result->run_start = *times;

  JsonObject *run = result->run = json_object_new ();
  json_object_set_int_member (
      run, clip_frames ? "first_clip" : "first_frame", (gint64) result->run_first_row);
  describe_times (run, times);
  if (continued)
    json_object_set_boolean_member (run, "continued", TRUE);
  if (clip_frames)
    json_object_set_int_member (run, "last_clip_frames", clip_frames);
  if (!spec_contents_equal (result->current, result->described))
    spec_contents_describe_settings (result->current, run);
  return spec_json_file_add_run (result->json, run, error);
}

/* A clip's offsets span its real frames; only a run's last clip has fewer than the rest. */
static gboolean
note_padding (SpecResult *result, GstBuffer *buffer, GError **error)
{
  const guint64 real_frames = GST_BUFFER_OFFSET_END (buffer) - GST_BUFFER_OFFSET (buffer);
  if (real_frames == 0 || real_frames >= result->current->clip.frames)
    return TRUE;
  json_object_set_int_member (result->run, "last_clip_frames", (gint64) real_frames);
  return spec_json_file_amend_run (result->json, result->run, error);
}

gboolean
spec_result_write (SpecResult *result, GstBuffer *buffer, const SpecRowTimes *times, GError **error)
{
  gsize rows = 0;
  if (!spec_contents_count_rows (result->current, gst_buffer_get_size (buffer), &rows, error))
    return FALSE;
  if (rows == 0)
    return TRUE;
  if (!continues_run (result, times) && !list_run (result, times, error))
    return FALSE;

  GstMapInfo map;
  if (!gst_buffer_map (buffer, &map, GST_MAP_READ)) {
    g_set_error (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_READ, "A buffer cannot be read.");
    return FALSE;
  }
  const gboolean written = spec_npy_append (result->npy, map.data, rows, error);
  gst_buffer_unmap (buffer, &map);
  return written && note_padding (result, buffer, error);
}

gboolean
spec_result_finish (SpecResult *result, const char *reason, GError **error)
{
  spec_result_end_run (result);
  return (!result->holds_earlier || reset_files (result, NULL, error)) &&
      spec_npy_flush (result->npy, error) && spec_json_file_finish (result->json, reason, error);
}
