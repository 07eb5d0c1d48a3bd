/* A buffer holds each row's samples, from the first that its next frame reads. A push splices the
 * chunks onto those, and gives the executor what is now complete, as parts of runs.
 *
 * Since every row starts with its next frame, rows that are at different places in their signals
 * still look alike. So one of them, the leader, stands for all in a single run. Only the rows that
 * differ from it, as near their signal's ends, then get a run of their own.
 *
 * Averages are made in one of three ways. Short ones wait for their samples, and are then part of
 * the runs. Long ones of a few rows go to totals part by part, row by row. For many rows, the runs
 * give single frames, which live-averages.c adds up. That way also takes every average-time, since
 * intervals that lie at different places in their signals do not look alike. */
#include "engine/run/live.h"

#include "engine/cpu/cpu.h"
#include "engine/run/framer.h"
#include "engine/run/live-averages.h"

/* A long chunk is taken in slices, so that the buffer does not grow with it. */
#define SLICE_BYTES ((gsize) 16 << 20)
#define LEAST_SLICE_SAMPLES 65536

/* An average waits for all of its samples, unless they are more than this. A longer one is added to
 * the row's totals part by part. */
#define PART_BYTES ((gsize) 4 << 20)
#define LEAST_PART_SAMPLES 8192

/* Storing single frames costs less than launches for each row, unless the rows are so few, or the
 * frames so large. */
#define FEW_ROWS 4
#define LARGE_FRAME_BYTES ((gsize) 256 << 10)

/* The leader's run computes every row. That pays if one of this many of its frames is wanted. */
#define MOST_WASTE_ON_HOST 8
#define MOST_WASTE_ON_GPU 32

#define MOST_RUNS 128

/* All of this follows from `received`. */
typedef struct {
  gint64 received;    /* input samples */
  gint64 outputs;     /* output frames that they complete */
  gint64 computed;    /* the same for the executor, which may give the frames before averaging */
  gint64 next_frame;  /* the first that is neither in those nor in the totals */
  gint64 next_sample; /* the first that is still needed; it may not have come yet */
} Progress;

/* Neighbouring rows that have fared alike. Rows that are in step make one, however many they are.
 */
typedef struct {
  gsize first_row;
  gsize rows;
  Progress before; /* these two are around the latest slice */
  Progress after;
  gboolean ends;  /* with that slice; of `after`, only the first three fields are then set */
  gint64 written; /* output frames of this push, before that slice */
  gint64 closed;  /* for `averages`: how far they have come from `before.outputs` */
} Cohort;

struct SpecLive {
  SpecExecutor *executor;
  SpecPlan *plan;
  const SpecPlan *run_plan; /* the executor's */
  SpecSplicer *splicer;
  Cohort *cohorts;
  Cohort *spare_cohorts;
  gsize cohort_count;
  SpecRowBuffer samples;
  gint64 slice_samples;
  gint64 most_held; /* samples that a row should need, before a slice is added */
  gint64 period;    /* after so many of the executor's frames, the resampler's phase repeats */

  /* Only for averages that are longer than a part. */
  gint64 part_frames;
  SpecAverager *averagers;
  SpecRowBuffer totals; /* in their place, on a GPU */

  /* In place of those, where the executor gives single frames. */
  SpecLiveAverages *averages;
  GArray *listed; /* the SpecLiveFrames of the runs so far */
  gsize places;   /* that those take */

  SpecRun runs[MOST_RUNS];
  gsize run_count;
};

static gint64
count_group_frames (const SpecPlan *plan)
{
  const SpecFraming *framing = &plan->framing;
  if (framing->average_time)
    return spec_framing_count_most_row_frames (framing);
  return framing->average ? framing->average : G_MAXINT64;
}

/* The frames of so many samples, and at least one. */
static gint64
count_hops (const SpecPlan *plan, gsize samples)
{
  return (gint64) MAX (samples / spec_plan_to_input_samples (plan, plan->settings.hop_size), 1);
}

static gboolean
set_up_averages (SpecLive *self, GError **error)
{
  const SpecPlan *plan = self->plan;
  SpecSplicer *splicer = self->splicer;
  if (!plan->average)
    return TRUE;
  const SpecShape *shape = &plan->average->output;
  const gint64 group = count_group_frames (plan);
  const gsize part_samples = PART_BYTES / splicer->rows / self->samples.item_bytes;
  if (splicer->rows > FEW_ROWS && spec_shape_frame_bytes (shape) < LARGE_FRAME_BYTES &&
      (plan->framing.average_time || group > count_hops (plan, part_samples)))
    return (self->averages = spec_live_averages_new (self->executor, splicer, error)) != NULL;

  const gint64 part = count_hops (plan, MAX (part_samples, LEAST_PART_SAMPLES));
  if (group <= part)
    return TRUE;
  self->part_frames = part;
  self->totals.item_bytes = SPEC_GPU_TOTAL_BYTES;
  if (splicer->on_gpu)
    return spec_splicer_reserve (
        splicer, &self->totals, (gint64) shape->channels * spec_shape_values (shape), error);
  self->averagers = g_new (SpecAverager, splicer->rows);
  for (gsize i = 0; i < splicer->rows; i++)
    spec_averager_init (&self->averagers[i], plan);
  return TRUE;
}

/* A row holds the samples of the frames that wait. The leader's run may read about a frame and a
 * hop beyond those, where the hop is short. */
static gint64
count_held_samples (const SpecLive *self)
{
  const SpecPlan *plan = self->run_plan;
  const gint64 waiting = (self->part_frames ? self->part_frames : count_group_frames (plan)) +
      (self->part_frames || plan->framing.average_time) + plan->settings.drop_last_frame;
  const gint64 frame = spec_segment_max_samples (plan, 1);
  return spec_segment_max_samples (plan, waiting) +
      MIN (spec_segment_max_samples (plan, 2), 2 * frame);
}

SpecLive *
spec_live_new (SpecExecutor *executor, SpecSplicer *splicer, GError **error)
{
  SpecLive *self = g_new0 (SpecLive, 1);
  self->executor = executor;
  self->plan = spec_plan_ref ((SpecPlan *) spec_executor_get_plan (executor));
  const gsize sample_bytes = spec_input_sample_bytes (&self->plan->input), rows = splicer->rows;
  self->splicer = splicer;
  self->cohorts = g_new (Cohort, rows);
  self->spare_cohorts = g_new (Cohort, rows);
  self->cohorts[self->cohort_count++] = (Cohort){.rows = rows};
  self->samples.item_bytes = sample_bytes;
  self->slice_samples = (gint64) MAX (SLICE_BYTES / rows / sample_bytes, LEAST_SLICE_SAMPLES);
  self->listed = g_array_new (FALSE, FALSE, sizeof (SpecLiveFrames));
  if (!set_up_averages (self, error)) {
    spec_live_free (self);
    return NULL;
  }
  const SpecPlan *plan = self->run_plan = spec_executor_get_plan (executor);
  self->most_held = count_held_samples (self);
  self->period =
      spec_plan_count_repeat_steps (plan, plan->framing.hop * MAX (plan->framing.average, 1));
  return self;
}

void
spec_live_free (SpecLive *self)
{
  for (gsize i = 0; self->averagers && i < self->splicer->rows; i++)
    spec_averager_clear (&self->averagers[i]);
  g_free (self->averagers);
  spec_splicer_release (self->splicer, &self->samples);
  spec_splicer_release (self->splicer, &self->totals);
  g_free (self->cohorts);
  g_free (self->spare_cohorts);
  g_clear_pointer (&self->averages, spec_live_averages_free);
  g_array_unref (self->listed);
  spec_plan_unref (self->plan);
  g_free (self);
}

const SpecPlan *
spec_live_get_plan (const SpecLive *self)
{
  return self->plan;
}

gsize
spec_live_count_workspace (const SpecLive *self)
{
  return MAX (spec_executor_count_workspace (self->executor, NULL, 0),
      self->averages ? spec_live_averages_count_workspace (self->averages) : 0);
}

static SpecFrameRange
find_open_group (const SpecPlan *plan, gint64 output)
{
  return spec_framing_row_frames (&plan->framing, spec_open_extent (plan), output);
}

/* The output frames that are complete once so many frames are ready, however the signal goes on. */
static gint64
count_outputs (const SpecPlan *plan, gint64 ready)
{
  const SpecFraming *framing = &plan->framing;
  if (!plan->average || ready == 0)
    return ready;
  if (!framing->average_time)
    return framing->average ? ready / framing->average : 0;
  /* With padding, a signal that ends with an interval gives it further frames. */
  const gint64 known = spec_plan_window_start (plan, ready - 1) + framing->window_size -
      spec_padding_extends_end (plan->settings.padding);
  gint64 outputs = spec_framing_find_interval (framing, 0, MAX (known, 0));
  while (outputs > 0 && find_open_group (plan, outputs - 1).end > ready)
    outputs--;
  return outputs;
}

static Progress
measure_open_signal (const SpecLive *self, gint64 received)
{
  const SpecPlan *plan = self->plan;
  const gint64 ready = spec_count_ready_frames (plan, received);
  const gint64 outputs = count_outputs (plan, ready);
  gint64 next = ready, kept = ready;
  if (self->run_plan->average) {
    /* Parts are counted from the group's start, so the chunks' lengths do not change the sums. At
     * least one frame is held back, because the group's last part must not be empty. */
    const SpecFrameRange group = find_open_group (plan, outputs);
    const gint64 spare = MAX (MIN (ready, group.end) - group.first - 1, 0);
    next = group.first + (self->part_frames ? spare - spare % self->part_frames : 0);
    /* The signal's last interval may have to take the frame before it. */
    kept = plan->framing.average_time ? CLAMP (ready - 1, 0, next) : next;
  }
  return (Progress){received, outputs, self->averages ? ready : outputs, next,
      spec_frames_sample_range (plan, kept, kept + 1).start};
}

static const Progress *
get_progress (const Cohort *cohort)
{
  static const Progress start = {0};
  return cohort->ends ? &start : &cohort->after;
}

static gint64
count_new (const Cohort *cohort)
{
  return cohort->after.outputs - cohort->before.outputs;
}

static gint64
count_computed (const Cohort *cohort)
{
  return cohort->after.computed - cohort->before.computed;
}

static gint64
get_length (const SpecChunks *chunks, gsize row)
{
  return chunks->lengths ? chunks->lengths[row] : chunks->length;
}

/* How many of the cohort's rows, from `row` on, get a chunk like that row's. */
static gsize
count_alike (const SpecChunks *chunks, const Cohort *cohort, gsize row)
{
  const gsize end = cohort->first_row + cohort->rows;
  gsize next = chunks->lengths || chunks->ends ? row + 1 : end;
  while (next < end && get_length (chunks, next) == get_length (chunks, row) &&
      spec_chunks_end (chunks, next) == spec_chunks_end (chunks, row))
    next++;
  return next - row;
}

gboolean
spec_live_check_duration (const SpecLive *self, const SpecChunks *chunks, GError **error)
{
  if (!self->plan->framing.average_time)
    return TRUE;
  gint64 most = 0;
  for (const Cohort *cohort = self->cohorts; cohort < self->cohorts + self->cohort_count; cohort++)
    most = MAX (most, get_progress (cohort)->received);
  return spec_plan_check_duration (self->plan, most + chunks->length, error);
}

gint64
spec_live_count (const SpecLive *self, const SpecChunks *chunks, gint64 *counts)
{
  const SpecPlan *plan = self->plan;
  gint64 most = 0;
  gsize row = 0;
  for (const Cohort *cohort = self->cohorts; row < self->splicer->rows; cohort++) {
    const Progress *before = get_progress (cohort);
    while (row < cohort->first_row + cohort->rows) {
      const gint64 received = before->received + get_length (chunks, row);
      const gint64 outputs = spec_chunks_end (chunks, row)
          ? spec_plan_count_output_frames (plan, received)
          : count_outputs (plan, spec_count_ready_frames (plan, received));
      const gint64 count = outputs - before->outputs;
      most = MAX (most, count);
      for (const gsize end = row + count_alike (chunks, cohort, row); row < end; row++)
        counts[row] = count;
    }
  }
  return most;
}

/* Moves so many of an old cohort's rows on, and lists their splice. */
static void
advance (SpecLive *self, const Cohort *old, gsize rows, gint64 added, gboolean ends, gint64 written)
{
  const Progress *before = get_progress (old);
  const gint64 received = before->received + added;
  spec_splicer_list (self->splicer, rows, old->ends ? 0 : old->before.next_sample, before->received,
      added, before->next_sample);

  Cohort *next = &self->cohorts[self->cohort_count];
  const Cohort *last = self->cohort_count > 0 ? next - 1 : NULL;
  if (last && last->before.received == before->received && last->after.received == received &&
      last->before.next_sample == before->next_sample && last->ends == ends &&
      last->written == written) {
    next[-1].rows += rows;
    return;
  }
  next->first_row = last ? last->first_row + last->rows : 0;
  next->rows = rows;
  next->before = *before;
  next->after = ends ? (Progress){received, spec_plan_count_output_frames (self->plan, received),
                           .computed = spec_plan_count_output_frames (self->run_plan, received)}
                     : measure_open_signal (self, received);
  next->ends = ends;
  next->written = written;
  next->closed = before->outputs;
  self->cohort_count++;
}

/* The slice starts `offset` samples into the chunks. */
static void
take_slice (SpecLive *self, const SpecChunks *chunks, gint64 offset, gboolean is_last)
{
  Cohort *old = self->cohorts;
  self->cohorts = self->spare_cohorts;
  self->spare_cohorts = old;
  self->cohort_count = 0;
  for (gsize row = 0; row < self->splicer->rows;) {
    const gsize rows = count_alike (chunks, old, row);
    advance (self, old, rows, CLAMP (get_length (chunks, row) - offset, 0, self->slice_samples),
        is_last && spec_chunks_end (chunks, row), offset > 0 ? old->written + count_new (old) : 0);
    row += rows;
    old += row == old->first_row + old->rows;
  }
}

/* Whether the leader's run gives the cohort's new frames too. */
static gboolean
follows (const SpecLive *self, const Cohort *cohort, const Cohort *leader)
{
  const Progress *own = &cohort->before, *other = &leader->before;
  const gboolean is_level =
      own->computed == other->computed && own->next_sample == other->next_sample;
  if (cohort->ends || leader->ends)
    return cohort->ends && leader->ends && is_level &&
        cohort->after.received == leader->after.received;
  /* Rows at different places are alike if neither is near its start, where padding is read, and if
   * the resampler is in the same phase for both. */
  return is_level ||
      (own->next_sample > 0 && other->next_sample > 0 && !self->run_plan->framing.average_time &&
          (self->period == 1 || (own->computed - other->computed) % self->period == 0));
}

/* The run for `frames` of the executor's frames of a row, from the slice on. */
static SpecRun
describe_run (const SpecLive *self, const Cohort *cohort, gint64 frames)
{
  return (SpecRun){.sample_count = cohort->after.received,
      .first_frame = cohort->before.computed,
      .frames = frames,
      .first_sample = cohort->before.next_sample,
      .is_open = !cohort->ends};
}

/* The leader is the cohort that most rows follow, as one pass of a majority vote finds it. Returns
 * NULL if too few rows follow it to repay computing all of them. */
static const Cohort *
choose_leader (const SpecLive *self, gint64 room, SpecRun *run)
{
  const Cohort *leader = NULL, *end = self->cohorts + self->cohort_count;
  gssize votes = 0;
  for (const Cohort *cohort = self->cohorts; cohort < end; cohort++) {
    if (count_computed (cohort) == 0)
      continue;
    votes += leader && follows (self, cohort, leader) ? cohort->rows : -cohort->rows;
    leader = votes < 0 ? cohort : leader;
    votes = ABS (votes);
  }
  gint64 wanted = 0;
  for (const Cohort *cohort = self->cohorts; leader && cohort < end; cohort++) {
    if (!follows (self, cohort, leader))
      continue;
    wanted += count_computed (cohort) * (gint64) cohort->rows;
    leader = count_computed (cohort) > count_computed (leader) ? cohort : leader;
  }
  if (leader && self->averages)
    room = count_computed (leader);
  const gint64 waste = self->splicer->on_gpu ? MOST_WASTE_ON_GPU : MOST_WASTE_ON_HOST;
  if (!leader || wanted * waste < room * (gint64) self->splicer->rows)
    return NULL;

  *run = describe_run (self, leader, room);
  if (count_computed (leader) == room)
    return leader;
  /* The rows' outputs lie `room` frames apart, so the run goes on for that long, through zeros. */
  const gint64 last = (run->first_frame + room) * self->plan->framing.average - 1;
  if (leader->ends || self->plan->framing.average_time)
    return NULL;
  run->sample_count = spec_frames_sample_range (self->plan, last, last + 1).end;
  return leader;
}

static gboolean
send_runs (SpecLive *self, GError **error)
{
  const gsize count = self->run_count;
  self->run_count = 0;
  return count == 0 ||
      spec_executor_analyse (self->executor, self->runs, count, self->splicer->caller, error);
}

static gboolean
add_run (SpecLive *self, gsize row, SpecRun run, void *output, GError **error)
{
  run.samples = self->samples.data + row * self->samples.stride;
  run.output = output;
  self->runs[self->run_count++] = run;
  return self->run_count < MOST_RUNS || send_runs (self, error);
}

static SpecExtent
measure_signal (const SpecLive *self, const Cohort *cohort)
{
  return cohort->ends ? spec_framing_measure (&self->plan->framing, cohort->after.received)
                      : spec_open_extent (self->plan);
}

/* Adds a row's new parts to its totals. The last group may stay open. */
static gboolean
add_parts (SpecLive *self, const Cohort *cohort, gsize index, guint8 *output, GError **error)
{
  const SpecFraming *framing = &self->plan->framing;
  const SpecExtent extent = measure_signal (self, cohort);
  SpecRun run = describe_run (self, cohort, 0);
  run.part.totals = self->averagers ? (void *) &self->averagers[index]
                                    : self->totals.data + index * self->totals.stride;
  for (gint64 i = 0; i < count_new (cohort) + !cohort->ends; i++) {
    SpecTrim trim;
    const SpecFrameRange group =
        spec_framing_find_row (framing, extent, cohort->before.outputs + i, &trim);
    const gboolean is_complete = i < count_new (cohort);
    const gint64 end = is_complete ? group.end : cohort->after.next_frame;
    /* An interval that takes the frame before it has nothing in the totals. */
    const gint64 next = cohort->before.next_frame;
    run.first_frame = i == 0 && next < group.end ? MAX (next, group.first) : group.first;
    for (; run.first_frame < end; run.first_frame += run.frames) {
      run.frames = MIN (end - run.first_frame, self->part_frames);
      run.part.starts_group = run.first_frame == group.first;
      run.part.ends_group = is_complete && run.first_frame + run.frames == end;
      run.part_trim = spec_trim_cut (
          trim, group, (SpecFrameRange){run.first_frame, run.first_frame + run.frames});
      guint8 *to = is_complete ? output + i * spec_shape_frame_bytes (&self->plan->output) : NULL;
      if (!add_run (self, index, run, to, error))
        return FALSE;
    }
  }
  return TRUE;
}

/* Computes the rows that do not follow `leader`, which may be NULL. */
static gboolean
analyse_others (SpecLive *self, const Cohort *leader, guint8 *output, gint64 room, GError **error)
{
  const gsize frame_bytes = spec_shape_frame_bytes (&self->plan->output);
  for (const Cohort *cohort = self->cohorts; cohort < self->cohorts + self->cohort_count;
       cohort++) {
    const gint64 frames = count_new (cohort);
    if ((frames == 0 && !self->part_frames) || (leader && follows (self, cohort, leader)))
      continue;
    for (gsize i = cohort->first_row; i < cohort->first_row + cohort->rows; i++) {
      guint8 *own = frames ? output + (i * room + cohort->written) * frame_bytes : NULL;
      if (!(self->part_frames ? add_parts (self, cohort, i, own, error)
                              : add_run (self, i, describe_run (self, cohort, frames), own, error)))
        return FALSE;
    }
  }
  return send_runs (self, error);
}

/* Computes the single frames that have been listed, and adds them to their averages. */
static gboolean
send_frames (SpecLive *self, GError **error)
{
  const gboolean is_done = send_runs (self, error) &&
      spec_live_averages_add (
          self->averages, (const SpecLiveFrames *) self->listed->data, self->listed->len, error);
  g_array_set_size (self->listed, 0);
  self->places = 0;
  return is_done;
}

/* Where a push's output lies. */
typedef struct {
  guint8 *data;
  gint64 room;
} Output;

/* Lists up to `count` of a cohort's new frames from `offset` on, which a run writes to `place`. */
static void
list_frames (
    SpecLive *self, Cohort *cohort, gint64 offset, gint64 count, gsize place, Output output)
{
  const gint64 first = cohort->before.computed + offset;
  const gint64 end = MIN (first + count, cohort->after.computed);
  if (first >= end && cohort->closed == cohort->after.outputs)
    return;
  const gsize bytes = spec_shape_frame_bytes (&self->plan->output);
  const gint64 past_last =
      (gint64) cohort->first_row * output.room + cohort->written + count_new (cohort);
  const SpecLiveFrames frames = {cohort->first_row, cohort->rows, measure_signal (self, cohort),
      {first, end}, place, count, &cohort->closed, cohort->after.outputs,
      output.room ? output.data + past_last * bytes : NULL, output.room * bytes};
  g_array_append_val (self->listed, frames);
}

/* Takes a cohort's new frames to their averages, as many at a time as there is room for. The
 * leader's runs compute every row, and serve all that follow it. */
static gboolean
average_frames (SpecLive *self, Cohort *cohort, gboolean leads, Output output, GError **error)
{
  const gsize first_row = leads ? 0 : cohort->first_row;
  const gsize rows = leads ? self->splicer->rows : cohort->rows;
  const gsize places = spec_live_averages_count_places (self->averages);
  const gint64 total = count_computed (cohort), most = (gint64) (places / rows);
  /* A run of several signals has a launch to itself, where single ones share theirs. */
  const gsize signals = leads || rows >= SPEC_MAX_SEGMENTS ? rows : 1;
  for (gint64 offset = 0; offset < MAX (total, 1); offset += most) {
    SpecRun run = describe_run (self, cohort, MIN (total - offset, most));
    run.first_frame += offset;
    run.signals = (SpecSignals){signals, .stride = (gssize) self->samples.stride};
    if ((offset > 0 || self->places + rows * run.frames > places) && !send_frames (self, error))
      return FALSE;
    for (gsize i = 0; i < rows && run.frames > 0; i += signals) {
      float *to = spec_live_averages_find_place (self->averages, self->places + i * run.frames);
      if (!add_run (self, first_row + i, run, to, error))
        return FALSE;
    }
    Cohort *end = leads ? self->cohorts + self->cohort_count : cohort + 1;
    for (Cohort *served = leads ? self->cohorts : cohort; served < end; served++)
      if (follows (self, served, cohort))
        list_frames (self, served, offset, run.frames,
            self->places + (served->first_row - first_row) * run.frames, output);
    self->places += rows * run.frames;
  }
  return TRUE;
}

static gboolean
average_all (SpecLive *self, const Cohort *leader, Output output, GError **error)
{
  for (Cohort *cohort = self->cohorts; cohort < self->cohorts + self->cohort_count; cohort++) {
    const gboolean leads = leader && cohort->first_row == leader->first_row;
    if ((leads || !leader || !follows (self, cohort, leader)) &&
        !average_frames (self, cohort, leads, output, error))
      return FALSE;
  }
  return send_frames (self, error);
}

/* The most samples that a row has once the slice is added. */
static gint64
count_spliced_samples (const SpecLive *self)
{
  gint64 most = 0;
  for (const Cohort *cohort = self->cohorts; cohort < self->cohorts + self->cohort_count; cohort++)
    most = MAX (most, cohort->after.received - cohort->before.next_sample);
  return most;
}

gboolean
spec_live_push (SpecLive *self, const SpecChunks *chunks, void *output, gint64 room, GError **error)
{
  const gint64 slice = self->slice_samples;
  for (gint64 offset = 0; offset < MAX (chunks->length, 1); offset += slice) {
    take_slice (self, chunks, offset, offset + slice >= chunks->length);
    const gint64 capacity =
        MAX (self->most_held + MIN (chunks->length, slice), count_spliced_samples (self));
    const gboolean may_lead = self->averages || (chunks->length <= slice && !self->part_frames);
    SpecRun run = {0};
    const Cohort *leader = may_lead ? choose_leader (self, room, &run) : NULL;
    const gint64 filled = run.sample_count - run.first_sample;
    if (filled > capacity)
      leader = NULL;

    const guint8 *fresh =
        chunks->samples ? chunks->samples + offset * self->samples.item_bytes : NULL;
    if (!spec_splicer_add (self->splicer, &self->samples, fresh, chunks->stride,
            leader ? MAX (filled, 0) : 0, capacity, error))
      return FALSE;
    if (self->averages) {
      if (!average_all (self, leader, (Output){output, room}, error))
        return FALSE;
      continue;
    }
    run.signals = (SpecSignals){self->splicer->rows, .stride = (gssize) self->samples.stride};
    /* The others overwrite what the leader's run has made of them, so they come after it. */
    if ((leader && !(add_run (self, 0, run, output, error) && send_runs (self, error))) ||
        !analyse_others (self, leader, output, room, error))
      return FALSE;
  }
  return TRUE;
}
