/* Clips go in groups: a group's frames are computed into a room of bounded size, and then turned
 * into its clips. A group has few sets, however many signals an array has. */
#include "engine/clip/whole-runs.h"

#include "engine/base/workers.h"
#include "engine/clip/cutter.h"

/* Unless one clip is larger, the room has a third of this or of memory-limit. On a GPU, where each
 * group's launches cost about 15 microseconds, it has all that the executor leaves. */
#define USUAL_BYTES ((guint64) 96 << 20)
#define ALIGNMENT 256

/* What aligning its three parts may add to a set's share of the room. */
#define SET_SLACK (3 * ALIGNMENT)

#define MOST_SETS 128

/* On a GPU, a launch takes about as long as so many frames. */
#define FRAMES_OF_A_LAUNCH 1024

/* On the host, so many bytes of clips repay a thread. */
#define TASK_BYTES (256 << 10)

/* How each signal of a run is cut. */
typedef struct {
  gint64 frames;
  gint64 clips;
  gint64 length;
  gint64 step;
  gsize frame_bytes;
  gsize clip_workspace;
} Cut;

typedef struct {
  const SpecClipWork *work;
  const SpecCallerStream *caller; /* or NULL */
  guint8 *room;
  gsize room_bytes;
  gsize used_bytes;
  gsize count;
  SpecRun *runs; /* each makes the frames of a set */
  SpecClipSet *sets;

  /* On the host, tasks share out the clips of all the sets. */
  guint threads;
  SpecClipper **clippers; /* one for each thread that has had a task */
  guint64 clips;
  guint tasks;
} Group;

static const SpecPlan *
get_plan (const SpecClipWork *work)
{
  return spec_executor_get_plan (work->executor);
}

static Cut
describe_cut (const SpecClipWork *work, const SpecRun *run)
{
  const SpecClipFormat *format = work->format;
  const gint64 frames = spec_plan_count_output_frames (get_plan (work), run->sample_count);
  const gint64 length = format->frames ? format->frames : MAX (frames, run->frames);
  return (Cut){frames, spec_count_clips (format, frames), length,
      format->step ? format->step : length, spec_shape_frame_bytes (&get_plan (work)->output),
      work->clipper && frames ? spec_gpu_clipper_count_workspace (work->clipper, length) : 0};
}

static gint64
count_held_frames (const Cut *cut, gint64 first_clip, gint64 clips)
{
  return MIN ((clips - 1) * cut->step + cut->length, cut->frames - first_clip * cut->step);
}

/* What so many clips of one signal take from the room: their frames, their workspace, and the
 * number of the signal's frames. */
static gsize
count_signal_bytes (const Cut *cut, gint64 clips)
{
  return count_held_frames (cut, 0, clips) * cut->frame_bytes + clips * cut->clip_workspace +
      sizeof (gint64);
}

static gsize
count_executor_bytes (const SpecClipWork *work)
{
  return spec_executor_count_workspace (work->executor, work->runs, work->count);
}

static gsize
count_room_bytes (const SpecClipWork *work)
{
  const gsize usual = MIN (USUAL_BYTES, work->options->memory_limit);
  const gsize left = work->clipper ? usual - MIN (count_executor_bytes (work), usual) : 0;
  gsize total = 0, most = MAX (usual / 3, left);
  for (const SpecRun *run = work->runs; run < work->runs + work->count; run++) {
    const Cut cut = describe_cut (work, run);
    if (cut.clips == 0)
      continue;
    total += spec_signals_count (&run->signals) * count_signal_bytes (&cut, cut.clips) + SET_SLACK;
    most = MAX (most, count_signal_bytes (&cut, 1) + SET_SLACK);
  }
  return spec_round_up (MIN (total, most), ALIGNMENT);
}

/* The executor's workspace follows the room. */
gsize
spec_clip_work_count_workspace (const SpecClipWork *work)
{
  return count_room_bytes (work) + count_executor_bytes (work);
}

static void
fill_share (gpointer data, guint task, guint worker)
{
  const Group *group = data;
  if (!group->clippers[worker])
    group->clippers[worker] =
        spec_clipper_new (group->work->format, &get_plan (group->work)->output);
  const SpecClipSet *set = group->sets;
  guint64 before = 0; /* the clips of the earlier sets */
  for (guint64 i = group->clips * task / group->tasks; i < group->clips * (task + 1) / group->tasks;
       i++) {
    for (; i - before >= (guint64) set->signals * set->clips; set++)
      before += (guint64) set->signals * set->clips;
    spec_clipper_fill_one (
        group->clippers[worker], set, (i - before) / set->clips, (i - before) % set->clips);
  }
}

static void
fill_on_host (Group *group, gsize count)
{
  guint64 frames = 0;
  group->clips = 0;
  for (const SpecClipSet *set = group->sets; set < group->sets + count; set++) {
    group->clips += (guint64) set->signals * set->clips;
    frames += (guint64) set->signals * set->clips * set->length;
  }
  const guint64 bytes = frames * spec_shape_frame_bytes (&get_plan (group->work)->output);
  group->tasks = MIN (1 + bytes / TASK_BYTES, group->clips);
  spec_workers_run (fill_share, group, group->tasks, group->threads);
}

static gboolean
finish_group (Group *group, GError **error)
{
  const SpecClipWork *work = group->work;
  const gsize count = group->count;
  group->used_bytes = group->count = 0;
  if (!spec_executor_analyse (work->executor, group->runs, count, group->caller, error))
    return FALSE;
  if (group->caller)
    return spec_gpu_clipper_enqueue (work->clipper, group->sets, count, group->caller, error);
  fill_on_host (group, count);
  return TRUE;
}

static void *
take_room (Group *group, gsize bytes)
{
  guint8 *taken = group->room + group->used_bytes;
  group->used_bytes += spec_round_up (bytes, ALIGNMENT);
  return taken;
}

static gboolean
count_frames (const Group *group, const SpecRun *run, gint64 *counts, GError **error)
{
  if (group->caller)
    return spec_executor_count_frames (group->work->executor, run, counts, group->caller, error);
  for (gsize i = 0; i < run->signals.count; i++)
    counts[i] = spec_plan_count_output_frames (get_plan (group->work), run->signals.lengths[i]);
  return TRUE;
}

/* The run has just the set's signals, and its output is the set's first tensor. */
static gboolean
add_set (Group *group, const Cut *cut, SpecRun run, gint64 first_clip, guint clips, GError **error)
{
  const gsize signals = run.signals.count;
  const gsize bytes = signals * count_signal_bytes (cut, clips) + SET_SLACK;
  if ((group->count == MOST_SETS || group->used_bytes + bytes > group->room_bytes) &&
      !finish_group (group, error))
    return FALSE;

  void *tensors = run.output;
  run.first_frame = first_clip * cut->step;
  run.frames = count_held_frames (cut, first_clip, clips);
  run.output = take_room (group, signals * run.frames * cut->frame_bytes);
  gint64 *counts = run.signals.lengths ? take_room (group, signals * sizeof *counts) : NULL;
  group->runs[group->count] = run;
  group->sets[group->count++] = (SpecClipSet){signals, clips, cut->length, cut->step, first_clip,
      run.output, run.frames, counts, cut->frames, tensors, cut->clips,
      take_room (group, signals * clips * cut->clip_workspace)};
  return !counts || count_frames (group, &run, counts, error);
}

/* Clips that lie far apart each have a set, so that the frames between them are not computed. */
static gint64
count_clips_of_a_set (const Group *group, const Cut *cut, gsize signals)
{
  const gsize room = group->room_bytes - SET_SLACK;
  if ((cut->step - cut->length) * (gdouble) signals > (group->caller ? FRAMES_OF_A_LAUNCH : 0))
    return 1;
  if (count_signal_bytes (cut, cut->clips) <= room)
    return cut->clips;
  const gsize further = cut->step * cut->frame_bytes + cut->clip_workspace;
  return 1 + (gint64) ((room - count_signal_bytes (cut, 1)) / further);
}

static gboolean
add_run (Group *group, const SpecRun *run, GError **error)
{
  const Cut cut = describe_cut (group->work, run);
  if (cut.clips == 0)
    return TRUE;
  if (cut.length > G_MAXINT)
    return spec_refuse_settings (error, "The signal is too long for one clip. Set {clip.frames}.");
  const SpecShape *frame = &get_plan (group->work)->output;
  const SpecShape output = spec_clip_output_shape (group->work->format, frame);
  const gsize clip_bytes = cut.length * spec_shape_frame_bytes (&output);

  const gsize all_signals = spec_signals_count (&run->signals);
  const gint64 most = spec_clip_set_count_most_clips (frame, cut.length);
  const gint64 clips = MIN (count_clips_of_a_set (group, &cut, all_signals), most);
  const gsize signals = MIN (
      (group->room_bytes - SET_SLACK) / count_signal_bytes (&cut, clips), (gsize) (most / clips));
  for (gsize signal = 0; signal < all_signals; signal += signals) {
    SpecRun some = spec_run_take_signals (
        run, signal, MIN (signals, all_signals - signal), cut.clips * clip_bytes);
    guint8 *tensors = (guint8 *) some.output;
    for (gint64 clip = 0; clip < cut.clips; clip += clips) {
      some.output = (float *) (tensors + clip * clip_bytes);
      if (!add_set (group, &cut, some, clip, MIN (clips, cut.clips - clip), error))
        return FALSE;
    }
  }
  return TRUE;
}

gboolean
spec_clip_work_do (const SpecClipWork *work, const SpecCallerStream *caller, GError **error)
{
  const gsize room_bytes = count_room_bytes (work);
  if (room_bytes == 0)
    return TRUE;
  SpecBlock **kept = work->host_room;
  if (!caller && *kept && (*kept)->size < room_bytes)
    g_clear_pointer (kept, spec_block_release);
  if (!caller && !*kept && !(*kept = spec_block_new (SPEC_MEMORY_PLAIN, 0, room_bytes)))
    return spec_fail (error, SPEC_ERROR_NO_MEMORY,
        "The system has no %zu bytes of memory left for the frames of a clip.", room_bytes);

  guint8 *room = caller ? caller->workspace : (*kept)->data;
  const SpecCallerStream rest = {caller ? caller->cuda_stream : NULL, room + room_bytes};
  SpecRun runs[MOST_SETS];
  SpecClipSet sets[MOST_SETS];
  Group group = {work, caller ? &rest : NULL, room, room_bytes, .runs = runs, .sets = sets};
  if (!caller)
    group.threads = work->options->threads ? work->options->threads : spec_usable_cores ();
  group.clippers = g_new0 (SpecClipper *, group.threads);

  gboolean succeeded = TRUE;
  for (gsize i = 0; i < work->count && succeeded; i++)
    succeeded = add_run (&group, &work->runs[i], error);
  succeeded = succeeded && finish_group (&group, error);
  for (guint i = 0; i < group.threads; i++)
    g_clear_pointer (&group.clippers[i], spec_clipper_free);
  g_free (group.clippers);
  if (room_bytes > USUAL_BYTES / 3)
    g_clear_pointer (kept, spec_block_release);
  return succeeded;
}
