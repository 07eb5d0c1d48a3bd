#include "gst/elements/sink/run.h"

#include "gst/elements/json-text.h"

/* Timestamps that move further than this within a run get an entry of their own. */
#define TIME_TOLERANCE GST_MSECOND

char *
spec_utc_to_string (gint64 utc)
{
  g_autoptr (GDateTime) epoch = g_date_time_new_from_unix_utc (0);
  g_autoptr (GDateTime) moment = g_date_time_add (epoch, utc / (gint64) GST_USECOND);
  return g_date_time_format_iso8601 (moment);
}

static gint64
advance (gint64 time, GstClockTime offset)
{
  gint64 sum = 0;
  return time == SPEC_UNKNOWN_TIME || __builtin_add_overflow (time, offset, &sum)
      ? SPEC_UNKNOWN_TIME
      : sum;
}

SpecRowTimes
spec_row_times_advance (const SpecRowTimes *start, const SpecContents *contents, guint64 rows)
{
  const GstClockTime offset =
      gpu_spectrogram_info_get_frame_time (contents->info, 0, rows * MAX (contents->clip.step, 1));
  return (SpecRowTimes){advance (start->stream, offset), advance (start->running, offset),
      advance (start->utc, offset), start->audio};
}

static gboolean
is_on_time (gint64 time, gint64 due)
{
  return time == SPEC_UNKNOWN_TIME ||
      (due != SPEC_UNKNOWN_TIME &&
          (guint64) MAX (time, due) - (guint64) MIN (time, due) <= TIME_TOLERANCE);
}

gboolean
spec_run_entry_fits (
    const SpecRunEntry *run, const SpecContents *contents, guint64 row, const SpecRowTimes *times)
{
  const SpecRowTimes due = spec_row_times_advance (&run->start, contents, row - run->first_row);
  return is_on_time (times->stream, due.stream) && is_on_time (times->utc, due.utc) &&
      is_on_time (times->audio, due.audio);
}

/* Appends NAME in seconds and NAME_ns. */
static void
append_time (GString *json, const char *name, gint64 time)
{
  if (time == SPEC_UNKNOWN_TIME) {
    g_string_append_printf (json, ",\"%s\":null,\"%s_ns\":null", name, name);
    return;
  }
  g_string_append_printf (json, ",\"%s\":", name);
  spec_json_append_number (json, (gdouble) time / GST_SECOND);
  g_string_append_printf (json, ",\"%s_ns\":%" G_GINT64_FORMAT, name, time);
}

static void
append_settings (GString *json, const SpecContents *contents)
{
  g_autoptr (JsonObject) object = json_object_new ();
  spec_contents_describe_settings (contents, object);
  g_autofree char *text = spec_json_to_text (object, FALSE);
  g_string_append_c (json, ',');
  g_string_append_len (json, text + 1, (gssize) strlen (text) - 2);
}

/* A clip's offsets span its real frames. */
void
spec_run_entry_add_clip (SpecRunEntry *run, GstBuffer *clip, guint64 index, guint step)
{
  const guint64 real_frames = GST_BUFFER_OFFSET_END (clip) - GST_BUFFER_OFFSET (clip);
  if (real_frames > 0 && (real_frames < run->last_clip_frames || run->last_clip_frames == 0))
    run->last_clip_frames = real_frames;
  const gint64 told = gpu_spectrogram_buffer_get_audio_frames (clip);
  const gint64 audio_frames = told < 0 ? run->last_clip_frames : told;
  if (audio_frames > 0 || index == 0)
    run->audio_frames = (gint64) (index * step) + audio_frames;
}

char *
spec_run_entry_to_json (const SpecRunEntry *run)
{
  const SpecRowTimes *start = &run->start;
  GString *json = g_string_new (NULL);
  g_string_append_printf (json, "{\"%s\":%" G_GUINT64_FORMAT,
      run->last_clip_frames ? "first_clip" : "first_frame", run->first_row);
  append_time (json, "start_time", start->stream);
  if (start->running != SPEC_UNKNOWN_TIME && start->running != start->stream)
    append_time (json, "running_time", start->running);
  if (start->utc != SPEC_UNKNOWN_TIME) {
    g_autofree char *utc = spec_utc_to_string (start->utc);
    g_string_append_printf (
        json, ",\"start_utc\":\"%s\",\"start_utc_ns\":%" G_GINT64_FORMAT, utc, start->utc);
  }
  if (start->audio != SPEC_UNKNOWN_TIME) {
    g_string_append (json, ",\"audio_seconds\":");
    spec_json_append_number (json, (gdouble) start->audio / GST_SECOND);
  }
  if (run->continued)
    g_string_append (json, ",\"continued\":true");
  if (run->last_clip_frames)
    g_string_append_printf (json, ",\"last_clip_frames\":%u", run->last_clip_frames);
  if (run->last_clip_frames && run->audio_frames < 0)
    g_string_append_printf (json, ",\"audio_frames\":%-19s", "null");
  else if (run->last_clip_frames)
    g_string_append_printf (json, ",\"audio_frames\":%" G_GINT64_FORMAT, run->audio_frames);
  if (run->own_contents)
    append_settings (json, run->own_contents);
  g_string_append_c (json, '}');
  return g_string_free (json, FALSE);
}
