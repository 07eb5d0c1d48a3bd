/* Makes the clips of whole signals. They go in groups: a group's frames are computed into a room of
 * bounded size, and then turned into its clips. */
#include "api/call.h"
#include "api/clips.h"

/* The room is no larger than this, unless one clip is. */
#define ROOM_BYTES ((gsize) 32 << 20)
#define MOST_CLIPS 256

typedef struct {
  const SpecCall *call;
  const SpecCallerStream *caller;
  gsize frame_bytes;
  guint8 *room;
  gint64 room_frames;

  /* Clips of one signal that touch or overlap share a run. */
  const GpuSpectrogramSignal *last_signal;
  gint64 frames;
  SpecRun runs[MOST_CLIPS];
  gsize run_count;
  SpecClip clips[MOST_CLIPS];
  guint clip_frames[MOST_CLIPS]; /* with their padding */
  gsize clip_count;
} Group;

static gint64
count_room_frames (const SpecCall *call)
{
  gint64 total = 0, longest = 0;
  for (gsize i = 0; i < call->count; i++) {
    const gint64 frames = spec_plan_count_output_frames (call->plan, call->signals[i].length);
    total += frames;
    longest = MAX (longest, frames);
  }
  const gint64 usual = (gint64) (ROOM_BYTES / spec_shape_frame_bytes (&call->plan->output));
  return MIN (total, MAX (usual, call->clip->frames ? call->clip->frames : longest));
}

static gsize
count_room_bytes (const SpecCall *call)
{
  return spec_round_up (
      count_room_frames (call) * spec_shape_frame_bytes (&call->plan->output), 256);
}

/* The executor and the clipper take turns in the workspace that follows the room. */
gsize
spec_call_count_clip_workspace (const SpecCall *call)
{
  const gsize for_frames = spec_executor_get_status (call->runner->executor).workspace_bytes;
  const gsize for_clips =
      spec_gpu_clip_workspace_bytes (call->clip, &call->plan->output, MOST_CLIPS);
  return count_room_bytes (call) + MAX (for_frames, for_clips);
}

static gboolean
finish_group (Group *group, GError **error)
{
  const SpecCall *call = group->call;
  if (!spec_call_analyse (call, group->runs, group->run_count, group->caller, error))
    return FALSE;

  /* Clips of one length go together. Only those of whole signals differ in it. */
  for (gsize first = 0, end = 0; first < group->clip_count; first = end) {
    SpecClipFormat format = *call->clip;
    format.masks_padding = format.frames == 0;
    format.frames = group->clip_frames[first];
    while (end < group->clip_count && group->clip_frames[end] == format.frames)
      end++;
    for (gsize i = first; !group->caller && i < end; i++)
      spec_clip_fill (&format, &call->plan->output, &group->clips[i]);
    if (group->caller &&
        !spec_gpu_clipper_enqueue (call->runner->clipper, &format, &call->plan->output,
            &group->clips[first], end - first, group->caller, error))
      return FALSE;
  }
  group->last_signal = NULL;
  group->frames = 0;
  group->run_count = group->clip_count = 0;
  return TRUE;
}

/* The frames from `first` on that the group's last run has already, or -1 if it cannot be extended
 * to hold them. */
static gint64
count_shared_frames (const Group *group, const GpuSpectrogramSignal *signal, gint64 first)
{
  if (group->last_signal != signal)
    return -1;
  const SpecRun *run = &group->runs[group->run_count - 1];
  return MAX (run->first_frame + run->frames - first, -1);
}

static gboolean
add_clip (Group *group, const GpuSpectrogramSignal *signal, gint64 first, gint64 frames,
    void *tensor, GError **error)
{
  const gint64 held = MAX (count_shared_frames (group, signal, first), 0);
  if ((group->clip_count == MOST_CLIPS || group->frames + frames - held > group->room_frames) &&
      !finish_group (group, error))
    return FALSE;

  gint64 shared = count_shared_frames (group, signal, first);
  if (shared < 0) {
    SpecRun *run = &group->runs[group->run_count++];
    *run = spec_call_get_run (group->call, signal);
    run->output = (float *) (group->room + group->frames * group->frame_bytes);
    run->first_frame = first;
    group->last_signal = signal;
    shared = 0;
  }
  group->clips[group->clip_count++] =
      (SpecClip){.frames = group->room + (group->frames - shared) * group->frame_bytes,
          .real_frames = frames,
          .tensor = tensor};
  group->runs[group->run_count - 1].frames += frames - shared;
  group->frames += frames - shared;
  return TRUE;
}

static gboolean
add_signal (Group *group, const GpuSpectrogramSignal *signal, GError **error)
{
  const SpecCall *call = group->call;
  const gint64 frames = spec_plan_count_output_frames (call->plan, signal->length);
  GpuSpectrogramShape shape = spec_describe_output (call->clip, &call->plan->output, frames);
  if (call->clip->frames == 0 && signal->padded_length > signal->length)
    spec_resize_output (
        &shape, 1, spec_plan_count_output_frames (call->plan, signal->padded_length));
  if (shape.frames > G_MAXINT)
    return spec_refuse_settings (error, "The signal is too long for one clip. Set clip-frames.");
  for (gint64 i = 0; frames > 0 && i < shape.clips; i++) {
    const gint64 first = i * spec_clip_step (call->clip);
    guint8 *tensor = (guint8 *) signal->output + i * (shape.bytes / shape.clips);
    if (!add_clip (group, signal, first, MIN (shape.frames, frames - first), tensor, error))
      return FALSE;
    group->clip_frames[group->clip_count - 1] = shape.frames;
  }
  return TRUE;
}

gboolean
spec_call_make_clips (const SpecCall *call, const SpecCallerStream *caller, GError **error)
{
  const gsize room_bytes = count_room_bytes (call);
  if (room_bytes == 0)
    return TRUE;
  g_autofree guint8 *host_room = caller ? NULL : g_try_malloc (room_bytes);
  if (!caller && !host_room) {
    g_set_error (error, SPEC_ERROR, SPEC_ERROR_NO_MEMORY,
        "The system has no %zu bytes of memory left for the frames of a clip.", room_bytes);
    return FALSE;
  }

  Group group = {.call = call,
      .frame_bytes = spec_shape_frame_bytes (&call->plan->output),
      .room = caller ? caller->workspace : host_room,
      .room_frames = count_room_frames (call)};
  const SpecCallerStream rest = {caller ? caller->cuda_stream : NULL, group.room + room_bytes};
  group.caller = caller ? &rest : NULL;
  for (gsize i = 0; i < call->count; i++)
    if (!add_signal (&group, &call->signals[i], error))
      return FALSE;
  return finish_group (&group, error);
}
