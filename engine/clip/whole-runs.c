/* Clips go in groups: a group's frames are computed into a room of bounded size, and then turned
 * into its clips. */
#include "engine/clip/whole-runs.h"

#include "engine/clip/cutter.h"

/* The room is no larger than this, unless one clip is. */
#define ROOM_BYTES ((gsize) 32 << 20)
#define MOST_CLIPS 256

typedef struct {
  const SpecClipWork *work;
  const SpecCallerStream *caller;
  gsize frame_bytes;
  guint8 *room;
  gint64 room_frames;

  /* Clips of one run that touch or overlap share an entry of `runs`. */
  const SpecRun *last_whole;
  gint64 frames;
  SpecRun runs[MOST_CLIPS];
  gsize run_count;
  SpecClip clips[MOST_CLIPS];
  guint clip_frames[MOST_CLIPS]; /* with their padding */
  gsize clip_count;
} Group;

static const SpecPlan *
get_plan (const SpecClipWork *work)
{
  return spec_executor_get_plan (work->executor);
}

static gint64
count_room_frames (const SpecClipWork *work)
{
  gint64 total = 0, longest = 0;
  for (gsize i = 0; i < work->count; i++) {
    const gint64 frames =
        spec_plan_count_output_frames (get_plan (work), work->runs[i].sample_count);
    total += frames * (gint64) spec_signals_count (&work->runs[i].signals);
    longest = MAX (longest, frames);
  }
  const gint64 usual = (gint64) (ROOM_BYTES / spec_shape_frame_bytes (&get_plan (work)->output));
  return MIN (total, MAX (usual, work->format->frames ? work->format->frames : longest));
}

static gsize
count_room_bytes (const SpecClipWork *work)
{
  return spec_round_up (
      count_room_frames (work) * spec_shape_frame_bytes (&get_plan (work)->output), 256);
}

/* The executor and the clipper take turns in the workspace that follows the room. */
gsize
spec_clip_work_count_workspace (const SpecClipWork *work)
{
  const gsize for_frames = spec_executor_count_workspace (work->executor, work->runs, work->count);
  const gsize for_clips =
      spec_gpu_clip_workspace_bytes (work->format, &get_plan (work)->output, MOST_CLIPS);
  return count_room_bytes (work) + MAX (for_frames, for_clips);
}

static gboolean
finish_group (Group *group, GError **error)
{
  const SpecClipWork *work = group->work;
  if (!spec_executor_analyse (work->executor, group->runs, group->run_count, group->caller, error))
    return FALSE;

  /* Clips of one length go together. Only those of whole runs differ in it. */
  for (gsize first = 0, end = 0; first < group->clip_count; first = end) {
    SpecClipFormat format = *work->format;
    format.masks_padding = format.frames == 0;
    format.frames = group->clip_frames[first];
    while (end < group->clip_count && group->clip_frames[end] == format.frames)
      end++;
    for (gsize i = first; !group->caller && i < end; i++)
      spec_clip_fill (&format, &get_plan (work)->output, &group->clips[i]);
    if (group->caller &&
        !spec_gpu_clipper_enqueue (work->clipper, &format, &get_plan (work)->output,
            &group->clips[first], end - first, group->caller, error))
      return FALSE;
  }
  group->last_whole = NULL;
  group->frames = 0;
  group->run_count = group->clip_count = 0;
  return TRUE;
}

/* The frames from `first` on that the group's last run has already, or -1 if it cannot be extended
 * to hold them. */
static gint64
count_shared_frames (const Group *group, const SpecRun *whole, gint64 first)
{
  if (group->last_whole != whole)
    return -1;
  const SpecRun *run = &group->runs[group->run_count - 1];
  return MAX (run->first_frame + run->frames - first, -1);
}

static gboolean
add_clip (
    Group *group, const SpecRun *whole, gint64 first, gint64 frames, void *tensor, GError **error)
{
  const gint64 held = MAX (count_shared_frames (group, whole, first), 0);
  if ((group->clip_count == MOST_CLIPS || group->frames + frames - held > group->room_frames) &&
      !finish_group (group, error))
    return FALSE;

  gint64 shared = count_shared_frames (group, whole, first);
  if (shared < 0) {
    SpecRun *run = &group->runs[group->run_count++];
    *run = *whole;
    run->output = (float *) (group->room + group->frames * group->frame_bytes);
    run->first_frame = first;
    run->frames = 0;
    group->last_whole = whole;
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
add_run (Group *group, const SpecRun *whole, GError **error)
{
  const SpecClipWork *work = group->work;
  const SpecClipFormat *format = work->format;
  const gint64 frames = spec_plan_count_output_frames (get_plan (work), whole->sample_count);
  const gint64 length = format->frames ? format->frames : MAX (frames, whole->frames);
  if (length > G_MAXINT)
    return spec_refuse_settings (error, "The signal is too long for one clip. Set {clip.frames}.");
  const SpecShape output = spec_clip_output_shape (format, &get_plan (work)->output);
  for (gint64 i = 0, clips = spec_count_clips (format, frames); i < clips; i++) {
    const gint64 first = i * spec_clip_step (format);
    guint8 *tensor = (guint8 *) whole->output + i * length * spec_shape_frame_bytes (&output);
    if (!add_clip (group, whole, first, MIN (length, frames - first), tensor, error))
      return FALSE;
    group->clip_frames[group->clip_count - 1] = length;
  }
  return TRUE;
}

static gboolean
add_signals (Group *group, const SpecRun *run, GError **error)
{
  const SpecClipFormat *format = group->work->format;
  const SpecPlan *plan = get_plan (group->work);
  const SpecShape output = spec_clip_output_shape (format, &plan->output);
  const gint64 frames = spec_plan_count_output_frames (plan, run->sample_count);
  const gsize bytes = spec_shape_frame_bytes (&output) *
      (format->frames ? spec_count_clips (format, frames) * format->frames : frames);
  if (run->signals.lengths_on_device)
    return spec_fail (error, SPEC_ERROR_UNSUPPORTED, "Clips need their lengths on the host.");
  for (gsize i = 0; i < spec_signals_count (&run->signals); i++) {
    SpecRun one = spec_run_take_signals (run, i, 1, bytes);
    if (one.signals.lengths) {
      one.sample_count = *g_steal_pointer (&one.signals.lengths);
      one.frames = frames;
    }
    group->last_whole = NULL;
    if (!add_run (group, &one, error))
      return FALSE;
  }
  return TRUE;
}

gboolean
spec_clip_work_do (const SpecClipWork *work, const SpecCallerStream *caller, GError **error)
{
  const gsize room_bytes = count_room_bytes (work);
  if (room_bytes == 0)
    return TRUE;
  g_autofree guint8 *host_room = caller ? NULL : g_try_malloc (room_bytes);
  if (!caller && !host_room)
    return spec_fail (error, SPEC_ERROR_NO_MEMORY,
        "The system has no %zu bytes of memory left for the frames of a clip.", room_bytes);

  Group group = {.work = work,
      .frame_bytes = spec_shape_frame_bytes (&get_plan (work)->output),
      .room = caller ? caller->workspace : host_room,
      .room_frames = count_room_frames (work)};
  const SpecCallerStream rest = {caller ? caller->cuda_stream : NULL, group.room + room_bytes};
  group.caller = caller ? &rest : NULL;
  for (gsize i = 0; i < work->count; i++)
    if (!add_signals (&group, &work->runs[i], error))
      return FALSE;
  return finish_group (&group, error);
}
