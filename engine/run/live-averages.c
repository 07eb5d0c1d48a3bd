/* A row's totals hold the frames of its open average, but for its latest frame, which waits beside
 * them. New frames first close the averages that they complete, and then go to the open ones. Each
 * of the two steps is a list of tallies, which is one launch on a GPU. */
#include "engine/run/live-averages.h"

#include "engine/base/workers.h"
#include "engine/cpu/cpu.h"
#include "engine/run/executor-state.h"

/* Both have room for at least a frame of each row. */
#define FRAMES_BYTES ((gsize) 16 << 20)
#define MEANS_BYTES ((gsize) 1 << 20)

/* About 30 us of adding. */
#define TASK_VALUES ((gsize) 64 << 10)

struct SpecLiveAverages {
  SpecPlan *plan;
  SpecSplicer *splicer;
  gsize frame_bytes; /* before the average */
  gsize places;
  SpecTallyRows rows;
  GArray *closing, *open; /* of SpecTally */
  GArray *outputs;        /* where each row of `closing` goes */
  gsize most_closed;

  /* The host has an averager for each row, in place of `rows.totals` and `rows.means`. */
  SpecAverager *averagers;

  /* A GPU takes the means through the stages behind the average, to `finished`. */
  SpecExecutor *finisher;
  guint8 *finished;
};

static gboolean
set_up_gpu (SpecLiveAverages *self, const SpecExecutor *whole, GError **error)
{
  SpecSplicer *splicer = self->splicer;
  SpecOptions options = whole->options;
  options.batch_frames =
      MIN (whole->sizes.frames, splicer->rows * (whole->backend->overhead_frames + 1));
  self->finisher = spec_executor_new ();
  return spec_executor_open (self->finisher, self->plan, &options, &whole->workload, error) &&
      (self->rows.totals = spec_splicer_allocate (
           splicer, splicer->rows * self->rows.values * sizeof (gdouble), error)) &&
      (self->rows.means =
              spec_splicer_allocate (splicer, self->most_closed * self->frame_bytes, error)) &&
      (self->finished = spec_splicer_allocate (
           splicer, self->most_closed * spec_shape_frame_bytes (&self->plan->output), error));
}

static gboolean
set_up (SpecLiveAverages *self, SpecExecutor *executor, GError **error)
{
  SpecSplicer *splicer = self->splicer;
  if (splicer->on_gpu && !set_up_gpu (self, executor, error))
    return FALSE;
  if (!splicer->on_gpu) {
    self->averagers = g_new (SpecAverager, splicer->rows);
    for (gsize i = 0; i < splicer->rows; i++)
      spec_averager_init (&self->averagers[i], self->plan);
  }
  const SpecOptions options = executor->options;
  const SpecWorkload workload = executor->workload;
  g_autoptr (SpecPlan) unaveraged = spec_plan_new_unaveraged (self->plan);
  spec_executor_close (executor);
  return spec_executor_open (executor, unaveraged, &options, &workload, error) &&
      (self->rows.frames =
              spec_splicer_allocate (splicer, self->places * self->frame_bytes, error)) &&
      (self->rows.last_frames =
              spec_splicer_allocate (splicer, splicer->rows * self->frame_bytes, error));
}

SpecLiveAverages *
spec_live_averages_new (SpecExecutor *executor, SpecSplicer *splicer, GError **error)
{
  const SpecStage *average = executor->plan->average;
  const gsize bytes = spec_shape_frame_bytes (&average->input);
  SpecLiveAverages *self = g_new (SpecLiveAverages, 1);
  *self = (SpecLiveAverages){spec_plan_ref (executor->plan), splicer, bytes,
      MAX (FRAMES_BYTES / bytes, splicer->rows),
      {.values = bytes / sizeof (float), .takes_maximum = average->average.takes_maximum},
      g_array_new (FALSE, FALSE, sizeof (SpecTally)),
      g_array_new (FALSE, FALSE, sizeof (SpecTally)), g_array_new (FALSE, FALSE, sizeof (guint8 *)),
      .most_closed = MAX (MEANS_BYTES / bytes, splicer->rows)};
  if (!set_up (self, executor, error))
    g_clear_pointer (&self, spec_live_averages_free);
  return self;
}

void
spec_live_averages_free (SpecLiveAverages *self)
{
  for (gsize i = 0; self->averagers && i < self->splicer->rows; i++)
    spec_averager_clear (&self->averagers[i]);
  g_free (self->averagers);
  void *const memory[] = {(void *) self->rows.frames, self->rows.last_frames, self->rows.totals,
      self->rows.means, self->finished};
  for (guint i = 0; i < G_N_ELEMENTS (memory); i++)
    spec_splicer_free (self->splicer, memory[i]);
  g_clear_pointer (&self->finisher, spec_executor_free);
  g_array_unref (self->closing);
  g_array_unref (self->open);
  g_array_unref (self->outputs);
  spec_plan_unref (self->plan);
  g_free (self);
}

gsize
spec_live_averages_count_workspace (const SpecLiveAverages *self)
{
  return self->finisher ? spec_executor_count_workspace (self->finisher, NULL, 0) : 0;
}

gsize
spec_live_averages_count_places (const SpecLiveAverages *self)
{
  return self->places;
}

float *
spec_live_averages_find_place (const SpecLiveAverages *self, gsize place)
{
  return (float *) self->rows.frames + place * self->rows.values;
}

/* What threads share on the host. Each task has rows of its own. */
typedef struct {
  const SpecLiveAverages *self;
  const GArray *tallies;
  gsize task_rows;
} Work;

/* `output` is NULL where the average stays open. */
static void
tally_row (const SpecLiveAverages *self, const SpecTally *tally, gsize row, float *output)
{
  const gsize values = self->rows.values;
  const float *fresh = spec_live_averages_find_place (
      self, tally->first_frame + (row - tally->first_row) * tally->stride);
  float *last = self->rows.last_frames + row * values;
  const SpecFrameRange all = {-(gint64) tally->takes_last, tally->frames};
  for (gint64 i = all.first; i < all.end; i++)
    spec_averager_add (&self->averagers[row], i < 0 ? last : fresh + i * values, 1,
        spec_trim_cut (tally->trim, all, (SpecFrameRange){i, i + 1}));
  if (output)
    spec_averager_finish (&self->averagers[row], output);
  else
    memcpy (last, fresh + tally->frames * values, self->frame_bytes);
}

static void
tally_some_rows (gpointer data, guint task, guint worker)
{
  const Work *work = data;
  const SpecLiveAverages *self = work->self;
  float *const *outputs = work->tallies == self->closing ? (float **) self->outputs->data : NULL;
  for (gsize i = 0, listed = 0; i < work->tallies->len; i++) {
    const SpecTally *tally = &g_array_index (work->tallies, SpecTally, i);
    const gsize end =
        MIN (tally->first_row + tally->end_row - listed, (task + 1) * work->task_rows);
    for (gsize row = MAX (tally->first_row, task * work->task_rows); row < end; row++)
      tally_row (self, tally, row, outputs ? outputs[listed + row - tally->first_row] : NULL);
    listed = tally->end_row;
  }
}

static void
tally_on_host (const SpecLiveAverages *self, const GArray *tallies)
{
  gsize frames = 0;
  for (gsize i = 0, listed = 0; i < tallies->len; i++) {
    const SpecTally *tally = &g_array_index (tallies, SpecTally, i);
    frames += (tally->end_row - listed) * (tally->frames + 1);
    listed = tally->end_row;
  }
  const SpecSplicer *splicer = self->splicer;
  const gsize wanted = CLAMP (frames * self->rows.values / TASK_VALUES, 1, splicer->rows);
  Work work = {self, tallies, spec_divide_up (splicer->rows, wanted)};
  const guint tasks = spec_divide_up (splicer->rows, work.task_rows);
  spec_workers_run (
      tally_some_rows, &work, tasks, MIN (tasks, splicer->threads ? splicer->threads : G_MAXUINT));
}

static gboolean
finish_on_gpu (SpecLiveAverages *self, GError **error)
{
  const gsize bytes = spec_shape_frame_bytes (&self->plan->output);
  if (!spec_gpu_backend_finish_averages (spec_executor_get_backend (self->finisher),
          self->rows.means, self->outputs->len, self->finished, self->splicer->caller, error))
    return FALSE;
  for (guint i = 0; i < self->outputs->len; i++)
    spec_splicer_list_copy (self->splicer, g_array_index (self->outputs, guint8 *, i),
        self->finished + i * bytes, bytes);
  return spec_splicer_copy (self->splicer, error);
}

/* Carries out one of the two lists, and empties it. */
static gboolean
send_tallies (SpecLiveAverages *self, GArray *tallies, GError **error)
{
  if (tallies->len == 0)
    return TRUE;
  const SpecSplicer *splicer = self->splicer;
  SpecTallyRows rows = self->rows;
  if (tallies == self->open)
    rows.means = NULL;
  if (!splicer->on_gpu)
    tally_on_host (self, tallies);
  else if (!spec_gpu_splicer_tally (splicer->on_gpu, &rows, (const SpecTally *) tallies->data,
               tallies->len, splicer->caller, error) ||
      (rows.means && !finish_on_gpu (self, error)))
    return FALSE;
  g_array_set_size (tallies, 0);
  g_array_set_size (self->outputs, 0);
  return TRUE;
}

/* Adds a tally of so many rows to a list. It joins the one before it where it can. */
static void
list_tally (GArray *tallies, SpecTally tally, gsize rows)
{
  SpecTally *list = (SpecTally *) tallies->data;
  SpecTally *last = tallies->len > 0 ? &list[tallies->len - 1] : NULL;
  tally.end_row = (last ? last->end_row : 0) + rows;
  const guint last_rows = last ? last->end_row - (last > list ? last[-1].end_row : 0) : 0;
  if (last && tally.first_row == last->first_row + last_rows && tally.stride == last->stride &&
      tally.first_frame == last->first_frame + last_rows * last->stride &&
      tally.frames == last->frames && tally.trim.head == last->trim.head &&
      tally.trim.tail == last->trim.tail && tally.weight == last->weight &&
      tally.takes_last == last->takes_last && tally.starts == last->starts)
    last->end_row = tally.end_row;
  else
    g_array_append_val (tallies, tally);
}

/* Adds an average's frames that are not yet in the totals, up to before frame `end`. */
static SpecTally
describe_tally (const SpecLiveFrames *fresh, SpecFrameRange group, SpecTrim trim, gint64 end)
{
  const gint64 last = fresh->frames.first - 1;
  const SpecFrameRange added = {CLAMP (group.first, last, end), end};
  const gint64 first_new = MAX (added.first, last + 1);
  return (SpecTally){.first_row = fresh->first_row,
      .first_frame = fresh->place + (first_new - fresh->frames.first),
      .stride = fresh->stride,
      .frames = end - first_new,
      .trim = spec_trim_cut (trim, group, added),
      .takes_last = added.first == last,
      .starts = group.first >= last};
}

static gboolean
list_frames (SpecLiveAverages *self, const SpecLiveFrames *fresh, GError **error)
{
  const gsize bytes = spec_shape_frame_bytes (&self->plan->output);
  for (;; ++*fresh->next) {
    SpecTrim trim;
    const SpecFrameRange group =
        spec_framing_find_row (&self->plan->framing, fresh->extent, *fresh->next, &trim);
    if (*fresh->next == fresh->end || group.end > fresh->frames.end) {
      const gboolean goes_on = *fresh->next < fresh->end || fresh->extent.length == SPEC_RUN_OPEN;
      if (goes_on && fresh->frames.end > fresh->frames.first)
        list_tally (
            self->open, describe_tally (fresh, group, trim, fresh->frames.end - 1), fresh->rows);
      return TRUE;
    }

    if (self->outputs->len + fresh->rows > self->most_closed &&
        !send_tallies (self, self->closing, error))
      return FALSE;
    SpecTally tally = describe_tally (fresh, group, trim, group.end);
    tally.weight = (float) spec_trim_weigh (trim, group.end - group.first);
    list_tally (self->closing, tally, fresh->rows);
    for (gsize i = 0; i < fresh->rows; i++) {
      const guint8 *output =
          fresh->output_end + i * fresh->output_stride - (fresh->end - *fresh->next) * bytes;
      g_array_append_val (self->outputs, output);
    }
  }
}

gboolean
spec_live_averages_add (
    SpecLiveAverages *self, const SpecLiveFrames *list, gsize count, GError **error)
{
  for (const SpecLiveFrames *fresh = list; fresh < list + count; fresh++)
    if (!list_frames (self, fresh, error))
      return FALSE;
  return send_tallies (self, self->closing, error) && send_tallies (self, self->open, error);
}
