#include "gst/elements/sink/recording.h"

#include "gst/elements/sink/json.h"

/* Timestamps that move further than this within a run get an entry of their own. */
#define TIME_TOLERANCE GST_MSECOND

struct SpecRecording {
  char *path;
  SpecNpy *npy;
  SpecJsonFile *json;
  SpecContents *described; /* at the head of the JSON file */
  SpecContents *current;

  JsonObject *run; /* the open run's entry, or NULL */
  guint64 run_first_row;
  GstClockTime run_start;
};

/* The JSON goes first: an older one may still say "complete". */
static gboolean
reset_files (SpecRecording *recording, const SpecContents *contents, GError **error)
{
  static const SpecRowShape unknown = {.rank = 2};
  g_autoptr (JsonObject) description = spec_contents_describe_file (contents);
  return spec_json_file_reset (recording->json, description, error) &&
      spec_npy_reset (recording->npy, contents ? &contents->shape : &unknown, error);
}

SpecRecording *
spec_recording_open (const char *path, GError **error)
{
  SpecRecording *recording = g_new0 (SpecRecording, 1);
  recording->path = g_strdup (path);
  recording->json = spec_json_file_new (path);
  recording->npy = spec_npy_open (path, error);
  if (recording->npy && reset_files (recording, NULL, error))
    return recording;
  spec_recording_close (recording);
  return NULL;
}

void
spec_recording_close (SpecRecording *recording)
{
  spec_recording_end_run (recording);
  g_clear_pointer (&recording->described, spec_contents_unref);
  g_clear_pointer (&recording->current, spec_contents_unref);
  g_clear_pointer (&recording->npy, spec_npy_close);
  spec_json_file_free (recording->json);
  g_free (recording->path);
  g_free (recording);
}

const char *
spec_recording_get_path (const SpecRecording *recording)
{
  return recording->path;
}

const SpecContents *
spec_recording_get_contents (const SpecRecording *recording)
{
  return spec_npy_get_rows (recording->npy) ? recording->described : NULL;
}

static gboolean
check_shape (const SpecRecording *recording, const SpecContents *contents, GError **error)
{
  g_autofree char *before = spec_row_shape_to_string (&recording->described->shape);
  g_autofree char *after = spec_row_shape_to_string (&contents->shape);
  if (g_str_equal (before, after))
    return TRUE;
  g_autofree char *name = g_filename_display_name (recording->path);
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
spec_recording_set_contents (SpecRecording *recording, SpecContents *contents, GError **error)
{
  if (recording->current && spec_contents_equal (recording->current, contents))
    return TRUE;
  if (!spec_recording_get_contents (recording)) {
    if (!reset_files (recording, contents, error))
      return FALSE;
    replace_contents (&recording->described, contents);
  } else if (!check_shape (recording, contents, error)) {
    return FALSE;
  }
  replace_contents (&recording->current, contents);
  spec_recording_end_run (recording);
  return TRUE;
}

void
spec_recording_end_run (SpecRecording *recording)
{
  g_clear_pointer (&recording->run, json_object_unref);
}

static gboolean
follows_on (const SpecRecording *recording, GstClockTime time)
{
  if (!GST_CLOCK_TIME_IS_VALID (time))
    return TRUE;
  const GstClockTime due = spec_contents_get_row_time (recording->current, recording->run_start,
      spec_npy_get_rows (recording->npy) - recording->run_first_row);
  return MAX (time, due) - MIN (time, due) <= TIME_TOLERANCE;
}

static gboolean
list_run (SpecRecording *recording, GstClockTime time, GError **error)
{
  const guint clip_frames = recording->current->clip.frames;
  const gboolean continued = recording->run != NULL;
  spec_recording_end_run (recording);
  recording->run_first_row = spec_npy_get_rows (recording->npy);
  recording->run_start = time;

  JsonObject *run = recording->run = json_object_new ();
  json_object_set_int_member (
      run, clip_frames ? "first_clip" : "first_frame", (gint64) recording->run_first_row);
  if (time <= G_MAXINT64) {
    json_object_set_double_member (run, "start_time", (gdouble) time / GST_SECOND);
    json_object_set_int_member (run, "start_time_ns", (gint64) time);
  } else {
    json_object_set_null_member (run, "start_time");
    json_object_set_null_member (run, "start_time_ns");
  }
  if (continued)
    json_object_set_boolean_member (run, "continued", TRUE);
  if (clip_frames)
    json_object_set_int_member (run, "last_clip_frames", clip_frames);
  if (!spec_contents_equal (recording->current, recording->described))
    spec_contents_describe_settings (recording->current, run);
  return spec_json_file_add_run (recording->json, run, error);
}

/* A clip's offsets span its real frames; only a run's last clip has fewer than the rest. */
static gboolean
note_padding (SpecRecording *recording, GstBuffer *buffer, GError **error)
{
  const guint64 real_frames = GST_BUFFER_OFFSET_END (buffer) - GST_BUFFER_OFFSET (buffer);
  if (real_frames == 0 || real_frames >= recording->current->clip.frames)
    return TRUE;
  json_object_set_int_member (recording->run, "last_clip_frames", (gint64) real_frames);
  return spec_json_file_amend_run (recording->json, recording->run, error);
}

gboolean
spec_recording_write (
    SpecRecording *recording, GstBuffer *buffer, GstClockTime time, GError **error)
{
  gsize rows = 0;
  if (!spec_contents_count_rows (recording->current, gst_buffer_get_size (buffer), &rows, error))
    return FALSE;
  if (rows == 0)
    return TRUE;
  if (!(recording->run && follows_on (recording, time)) && !list_run (recording, time, error))
    return FALSE;

  GstMapInfo map;
  if (!gst_buffer_map (buffer, &map, GST_MAP_READ)) {
    g_set_error (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_READ, "A buffer cannot be read.");
    return FALSE;
  }
  const gboolean written = spec_npy_append (recording->npy, map.data, rows, error);
  gst_buffer_unmap (buffer, &map);
  return written && note_padding (recording, buffer, error);
}

gboolean
spec_recording_finish (SpecRecording *recording, GError **error)
{
  spec_recording_end_run (recording);
  return spec_npy_flush (recording->npy, error) && spec_json_file_complete (recording->json, error);
}
