#include "gst/elements/clip/cutter.h"

#include "engine/clip/clip.h"
#include "gst/lib/internal.h"

/* Where a clip that has begun starts in the input. */
typedef struct {
  GstClockTime pts;
  GstClockTime utc;
  guint64 offset;
} Start;

struct SpecCutter {
  const GpuSpectrogramInfo *info;
  SpecClipFormat format;
  guint64 memory_limit;
  SpecClipFunc func;
  gpointer data;

  /* A whole run is cut as a clip one frame longer than the limit, which must never fill. */
  gboolean whole_run;
  gsize length;
  gsize step;

  guint8 *frames; /* from the next clip's start */
  gsize capacity;
  gsize held;
  gsize unsent; /* of those, the ones that no clip has had yet */
  gsize padded; /* and the ones that hold only the zeros of pad-to-multiple */
  gsize to_skip;
  GArray *starts;
  GstClockTime end_time;
  guint64 run_frames;
  gboolean run_has_clip;
};

gboolean
spec_cutter_check (const SpecClipFormat *format, const GpuSpectrogramInfo *info,
    guint64 memory_limit, GError **error)
{
  const SpecShape shape = info ? spec_shape_from_info (info) : (SpecShape){0};
  g_autoptr (GError) refusal = NULL;
  if (!spec_clip_format_check (format, info ? &shape : NULL, &refusal)) {
    g_set_error_literal (error, GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_SETTINGS, refusal->message);
    return FALSE;
  }

  const guint64 needed = info ? (guint64) MAX (format->frames, 1) * info->frame_bytes : 0;
  if (needed > memory_limit)
    g_set_error (error, GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_SETTINGS,
        "frames=%u makes a clip larger than memory-limit=%" G_GUINT64_FORMAT
        ": use fewer frames, or memory-limit=%" G_GUINT64_FORMAT ".",
        format->frames, memory_limit, needed);
  return needed <= memory_limit;
}

SpecCutter *
spec_cutter_new (const SpecClipFormat *format, const GpuSpectrogramInfo *info, guint64 memory_limit,
    SpecClipFunc func, gpointer data, GError **error)
{
  if (!spec_cutter_check (format, info, memory_limit, error))
    return NULL;
  const gsize most_frames = MIN (memory_limit / info->frame_bytes, G_MAXINT);
  const gsize length = format->frames ? format->frames : most_frames + 1;
  SpecCutter cutter = {
      .info = info,
      .memory_limit = memory_limit,
      .func = func,
      .data = data,
      .whole_run = format->frames == 0,
      .length = length,
      .step = format->step ? format->step : length,
      .starts = g_array_new (FALSE, FALSE, sizeof (Start)),
  };
  spec_clip_format_copy (&cutter.format, format);
  return g_memdup2 (&cutter, sizeof cutter);
}

void
spec_cutter_free (SpecCutter *cutter)
{
  spec_clip_format_clear (&cutter->format);
  g_array_unref (cutter->starts);
  g_free (cutter->frames);
  g_free (cutter);
}

static GstFlowReturn
report_no_memory (const SpecCutter *cutter, gsize frames, GError **error)
{
  g_set_error (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NO_SPACE_LEFT,
      "There is no memory for a clip of %zu frames of %zu bytes: lower frames.", frames,
      cutter->info->frame_bytes);
  return GST_FLOW_ERROR;
}

static GstFlowReturn
send_clip (SpecCutter *cutter, GError **error)
{
  SpecClipFormat format = cutter->format;
  format.frames = cutter->whole_run ? cutter->held : cutter->length;
  format.step = cutter->whole_run ? cutter->held : cutter->step;

  const gsize size = spec_clip_format_get_bytes (&format, cutter->info);
  void *tensor = g_try_malloc (size);
  if (!tensor)
    return report_no_memory (cutter, format.frames, error);
  const SpecShape shape = spec_shape_from_info (cutter->info);
  spec_clip_fill (&format, &shape, &(SpecClip){cutter->frames, cutter->held, tensor});

  const Start start = g_array_index (cutter->starts, Start, 0);
  GstBuffer *clip = gst_buffer_new_wrapped (tensor, size);
  GST_BUFFER_PTS (clip) = start.pts;
  if (GST_CLOCK_TIME_IS_VALID (cutter->end_time) && cutter->end_time >= start.pts)
    GST_BUFFER_DURATION (clip) = cutter->end_time - start.pts;
  if (GST_CLOCK_TIME_IS_VALID (start.utc))
    spec_buffer_add_utc (clip, start.utc);
  GST_BUFFER_OFFSET (clip) = start.offset;
  GST_BUFFER_OFFSET_END (clip) = start.offset + cutter->held;
  spec_buffer_add_audio_frames (clip, cutter->held - cutter->padded);
  if (!cutter->run_has_clip)
    GST_BUFFER_FLAG_SET (clip, GST_BUFFER_FLAG_DISCONT);
  cutter->run_has_clip = TRUE;
  return cutter->func (cutter->data, &format, clip);
}

static void
step_on (SpecCutter *cutter)
{
  const gsize dropped = MIN (cutter->step, cutter->held);
  const gsize frame_bytes = cutter->info->frame_bytes;
  cutter->held -= dropped;
  cutter->padded = MIN (cutter->padded, cutter->held);
  memmove (cutter->frames, cutter->frames + dropped * frame_bytes, cutter->held * frame_bytes);
  cutter->to_skip = cutter->step - dropped;
  cutter->unsent = 0;
  g_array_remove_index (cutter->starts, 0);
}

static GstFlowReturn
reserve (SpecCutter *cutter, gsize frames, GError **error)
{
  if (cutter->whole_run && frames == cutter->length) {
    g_set_error (error, GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_SETTINGS,
        "frames=0 makes one clip of a whole run, and this run is longer than the %zu frames that "
        "fit memory-limit=%" G_GUINT64_FORMAT ": set frames, or raise memory-limit.",
        frames - 1, cutter->memory_limit);
    return GST_FLOW_ERROR;
  }
  if (frames <= cutter->capacity)
    return GST_FLOW_OK;

  const gsize capacity = MIN (MAX (frames, 2 * cutter->capacity), cutter->length);
  guint8 *grown = g_try_realloc_n (cutter->frames, capacity, cutter->info->frame_bytes);
  if (!grown)
    return report_no_memory (cutter, frames, error);
  cutter->frames = grown;
  cutter->capacity = capacity;
  return GST_FLOW_OK;
}

/* Notes the times of frames `first` to `end` of `buffer`, which are about to be held. */
static void
note_times (SpecCutter *cutter, GstBuffer *buffer, gsize first, gsize end)
{
  const GstClockTime pts = GST_BUFFER_PTS (buffer);
  const guint64 offset =
      GST_BUFFER_OFFSET_IS_VALID (buffer) ? GST_BUFFER_OFFSET (buffer) : cutter->run_frames;
  const guint64 to_next_start = (guint64) cutter->starts->len * cutter->step - cutter->held;
  for (guint64 frame = first + to_next_start; frame < end; frame += cutter->step) {
    const Start start = {gpu_spectrogram_info_get_frame_time (cutter->info, pts, frame),
        gpu_spectrogram_info_get_frame_time (
            cutter->info, gpu_spectrogram_buffer_get_utc (buffer), frame),
        offset + frame};
    g_array_append_val (cutter->starts, start);
  }

  cutter->end_time = gpu_spectrogram_info_get_frame_time (cutter->info, pts, end);
  /* A whole run's average has no frame period. */
  if (cutter->info->average == 0 &&
      !g_uint64_checked_add (&cutter->end_time, pts, GST_BUFFER_DURATION (buffer)))
    cutter->end_time = GST_CLOCK_TIME_NONE;
}

static GstFlowReturn
add_frames (SpecCutter *cutter, GstBuffer *buffer, const guint8 *data, gsize count, GError **error)
{
  const gsize frame_bytes = cutter->info->frame_bytes;
  const gint64 told = gpu_spectrogram_buffer_get_audio_frames (buffer);
  const gsize audio_frames = told < 0 ? count : (gsize) told;
  GstFlowReturn flow = GST_FLOW_OK;
  for (gsize next = 0; flow == GST_FLOW_OK;) {
    const gsize skipped = MIN (cutter->to_skip, count - next);
    cutter->to_skip -= skipped;
    next += skipped;

    const gsize taken = MIN (cutter->length - cutter->held, count - next);
    if (taken == 0 || (flow = reserve (cutter, cutter->held + taken, error)) != GST_FLOW_OK)
      break;
    note_times (cutter, buffer, next, next + taken);
    memcpy (cutter->frames + cutter->held * frame_bytes, data + next * frame_bytes,
        taken * frame_bytes);
    cutter->held += taken;
    cutter->unsent += taken;
    next += taken;
    cutter->padded += MIN (taken, next - MIN (next, audio_frames));

    if (cutter->held == cutter->length) {
      flow = send_clip (cutter, error);
      step_on (cutter);
    }
  }
  cutter->run_frames += count;
  return flow;
}

GstFlowReturn
spec_cutter_add (SpecCutter *cutter, GstBuffer *buffer, GError **error)
{
  gsize count = 0;
  GstMapInfo map;
  if (!gpu_spectrogram_info_count_frames (
          cutter->info, gst_buffer_get_size (buffer), &count, error))
    return GST_FLOW_ERROR;
  if (!gst_buffer_map (buffer, &map, GST_MAP_READ)) {
    g_set_error (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_READ, "A buffer cannot be read.");
    return GST_FLOW_ERROR;
  }
  const GstFlowReturn flow = add_frames (cutter, buffer, map.data, count, error);
  gst_buffer_unmap (buffer, &map);
  /* What is held would pass for a whole run, or have a hole in it. */
  if (flow != GST_FLOW_OK)
    spec_cutter_drop_run (cutter);
  return flow;
}

GstFlowReturn
spec_cutter_end_run (SpecCutter *cutter, GError **error)
{
  const GstFlowReturn flow = cutter->unsent ? send_clip (cutter, error) : GST_FLOW_OK;
  spec_cutter_drop_run (cutter);
  return flow;
}

void
spec_cutter_drop_run (SpecCutter *cutter)
{
  cutter->held = cutter->unsent = cutter->padded = cutter->to_skip = 0;
  cutter->run_frames = 0;
  cutter->run_has_clip = FALSE;
  g_array_set_size (cutter->starts, 0);
}

gboolean
spec_cutter_is_in_run (const SpecCutter *cutter)
{
  return cutter->run_frames > 0;
}

GstClockTime
spec_cutter_get_pending_time (const SpecCutter *cutter)
{
  return cutter->starts->len ? g_array_index (cutter->starts, Start, 0).pts : GST_CLOCK_TIME_NONE;
}
