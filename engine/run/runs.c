/* Cuts whole runs into jobs. Short runs share a job, and a long one takes several.
 *
 * On the caller's stream, one segment stands for many signals, or for many intervals of
 * average-time, so that the work here does not grow with their number. */
#include "engine/backend/gpu.h"
#include "engine/base/workers.h"
#include "engine/cpu/cpu.h"
#include "engine/run/executor-state.h"

/* Of each interleaved signal in a job, from the host and on the caller's stream. */
#define LEAST_INTERLEAVED_FRAMES 32
#define LEAST_SHARED_FRAMES 4

/* Signals that share a batch take turns. A GPU reads so many bytes in the time that a turn costs.
 */
#define TURN_BYTES 20e6

/* An output of at least the first size gets its pages ahead of the jobs, the second size at a time.
 * That gives many threads a page each, and takes no longer than a GPU's jobs in flight. */
#define LEAST_MAPPED_BYTES (2 * SPEC_HUGE_PAGE_BYTES)
#define MAPPED_STEP_BYTES (16 * SPEC_HUGE_PAGE_BYTES)

/* What becomes of a partial job's output. */
typedef struct {
  float *frame; /* where the job writes */
  guint frames;
  SpecTrim trim;
  SpecAverager *averager;
  float *output; /* where its group's frame goes, if the job ends the group; else NULL */
} Partial;

typedef struct {
  SpecExecutor *executor;
  const SpecPlan *plan;
  const SpecCallerStream *caller; /* or NULL */
  guint batch_frames;
  SpecBackend limits; /* a copy, since the back end may fail on the way */

  SpecJob job; /* the whole job that is being filled */
  SpecSegment segments[SPEC_MAX_SEGMENTS];
  guint job_frames;

  /* The part of the run's output that may have no pages yet. */
  guint8 *unmapped;
  gsize unmapped_bytes;

  /* For each job in flight, by its number. `frames` is 0 for a whole job. */
  Partial partials[SPEC_MAX_JOBS_IN_FLIGHT];
  SpecAverager averager;
} Cutter;

/* Frames of a run that are cut into groups from the first on, and where the groups' output goes. */
typedef struct {
  const SpecRun *run;
  gint64 first_frame;
  gint64 frames;
  guint8 *output;
  gint64 first_interval; /* these three are as in a segment */
  guint intervals;
  SpecTrim trim;
} Stretch;

static SpecExtent
measure_run (const SpecPlan *plan, const SpecRun *run)
{
  return run->is_open ? spec_open_extent (plan)
                      : spec_framing_measure (&plan->framing, run->sample_count);
}

/* `first` counts from the stretch's start. */
static SpecSegment
cut_segment (const SpecPlan *plan, const Stretch *stretch, gint64 first, guint frames)
{
  const SpecRun *run = stretch->run;
  const SpecExtent extent = measure_run (plan, run);
  const SpecSegment whole = {
      .samples = run->samples,
      .first_sample = run->first_sample,
      .sample_count = MAX (run->sample_count - run->first_sample, 0),
      .plane_stride = run->plane_stride,
      .run_samples = extent.samples,
      .run_length = extent.length,
      .trim = spec_trim_cut (stretch->trim, (SpecFrameRange){0, stretch->frames},
          (SpecFrameRange){first, first + frames}),
      .signals = run->signals,
      .padded_samples = run->sample_count,
      .first_interval = stretch->first_interval,
      .intervals = stretch->intervals,
  };
  return spec_segment_cut (plan, &whole, stretch->first_frame + first, frames);
}

/* Where the output of the group that holds the stretch's frame `frame` goes. */
static float *
find_output (const SpecPlan *plan, const Stretch *stretch, gint64 frame)
{
  const guint average = spec_plan_group_frames (plan);
  const gint64 group = average ? frame / average : 0;
  return (float *) (stretch->output + group * spec_shape_frame_bytes (&plan->output));
}

static gboolean
write_average (Cutter *self, SpecAverager *averager, float *output, GError **error)
{
  if (self->job.output_memory != SPEC_MEMORY_DEVICE) {
    spec_averager_finish (averager, output);
    return TRUE;
  }
  const gsize size = spec_shape_frame_bytes (&self->plan->output);
  g_autofree float *frame = g_malloc (size);
  spec_averager_finish (averager, frame);
  return spec_gpu_copy (self->executor->options.device, output, frame, size, error);
}

static gboolean
finish_oldest (Cutter *self, GError **error)
{
  Partial *partial = &self->partials[self->executor->jobs_finished % SPEC_MAX_JOBS_IN_FLIGHT];
  if (!spec_executor_finish_job (self->executor, error))
    return FALSE;
  if (partial->frames == 0)
    return TRUE;
  spec_averager_add (partial->averager, partial->frame, partial->frames, partial->trim);
  partial->frames = 0;
  return !partial->output || write_average (self, partial->averager, partial->output, error);
}

static gboolean
make_room (Cutter *self, GError **error)
{
  const SpecWorkload *workload = &self->executor->workload;
  if (!spec_executor_has_room (self->executor) && !finish_oldest (self, error))
    return FALSE;
  return !workload->goes_on || workload->goes_on (workload->data) || spec_stop (error);
}

static gboolean
send_whole_job (Cutter *self, GError **error)
{
  const SpecJob job = self->job;
  self->job.segment_count = self->job_frames = 0;
  if (job.segment_count == 0)
    return TRUE;
  if (self->caller)
    return spec_gpu_backend_enqueue (self->executor->backend, &job, self->caller, error);
  if (!make_room (self, error))
    return FALSE;
  spec_executor_start_job (self->executor, &job, NULL);
  return TRUE;
}

static void
map_output_up_to (Cutter *self, const guint8 *end)
{
  if (self->unmapped_bytes == 0 || end <= self->unmapped)
    return;
  const gsize skew = (guintptr) self->unmapped % SPEC_HUGE_PAGE_BYTES;
  const gsize bytes = MIN (spec_round_up (skew + (end - self->unmapped), MAPPED_STEP_BYTES) - skew,
      self->unmapped_bytes);
  spec_workers_map (self->unmapped, bytes, self->executor->options.threads);
  self->unmapped += bytes;
  self->unmapped_bytes -= bytes;
}

/* For a stretch whose groups each fit a batch. */
static gboolean
add_whole_groups (Cutter *self, const Stretch *stretch, GError **error)
{
  const gint64 frames = stretch->frames;
  const guint average = spec_plan_group_frames (self->plan);
  const SpecSignals *signals = &stretch->run->signals;
  const gboolean needs_own_job = signals->count > 1 || signals->lengths || stretch->intervals;
  if (needs_own_job && !send_whole_job (self, error))
    return FALSE;
  for (gint64 done = 0; done < frames;) {
    guint taken = MIN (frames - done, self->batch_frames - self->job_frames);
    if (done + taken < frames)
      taken -= average ? taken % average : taken;
    if (taken == 0 || self->job.segment_count == self->executor->sizes.segments) {
      if (!send_whole_job (self, error))
        return FALSE;
      continue;
    }
    SpecSegment *segment = &self->segments[self->job.segment_count++];
    *segment = cut_segment (self->plan, stretch, done, taken);
    segment->output = find_output (self->plan, stretch, done);
    map_output_up_to (self,
        (guint8 *) segment->output +
            spec_signals_count (signals) * spec_segment_output_stride (self->plan, segment, FALSE));
    self->job_frames += taken;
    done += taken;
    if (needs_own_job && !send_whole_job (self, error))
      return FALSE;
  }
  return TRUE;
}

/* The segment's output is its group's. The caller's stream merges on the GPU, and other work on
 * the host. */
static gboolean
send_partial_job (Cutter *self, SpecSegment *segment, SpecGroupPlace place, GError **error)
{
  if (self->caller)
    return spec_gpu_backend_enqueue_partial (
        self->executor->backend, segment, place, self->caller, error);

  if (!make_room (self, error))
    return FALSE;
  if (!place.totals && !self->averager.plan)
    spec_averager_init (&self->averager, self->plan);
  Partial *partial = &self->partials[self->executor->jobs_started % SPEC_MAX_JOBS_IN_FLIGHT];
  if (!partial->frame)
    partial->frame = g_malloc (spec_shape_frame_bytes (&self->plan->average->output));
  partial->frames = segment->frames;
  partial->trim = segment->trim;
  partial->averager = place.totals ? place.totals : &self->averager;
  partial->output = place.ends_group ? segment->output : NULL;
  segment->output = partial->frame;
  const SpecJob job = {segment, 1, self->job.samples_memory, SPEC_MEMORY_PLAIN, .partial = TRUE};
  spec_executor_start_job (self->executor, &job, NULL);
  return TRUE;
}

static gboolean
add_partial_groups (Cutter *self, const Stretch *stretch, gint64 group, GError **error)
{
  const SpecGroupPlace *part = &stretch->run->part;
  for (gint64 done = 0; done < stretch->frames;) {
    const gint64 left = MIN (group - done % group, stretch->frames - done);
    SpecSegment segment = cut_segment (self->plan, stretch, done, MIN (left, self->batch_frames));
    segment.output = part->totals ? stretch->run->output : find_output (self->plan, stretch, done);
    const SpecGroupPlace place = {done % group == 0 && (!part->totals || part->starts_group),
        segment.frames == left && (!part->totals || part->ends_group), part->totals};
    if (!send_partial_job (self, &segment, place, error))
      return FALSE;
    done += segment.frames;
  }
  return TRUE;
}

static gboolean
add_stretch (Cutter *self, const Stretch *stretch, GError **error)
{
  const guint average = spec_plan_group_frames (self->plan);
  const gint64 longest_group = average ? MIN (average, stretch->frames) : stretch->frames;
  return longest_group <= self->batch_frames
      ? add_whole_groups (self, stretch, error)
      : add_partial_groups (self, stretch, longest_group, error);
}

/* The rows that a run's output holds. */
static SpecFrameRange
find_rows (const SpecPlan *plan, const SpecRun *run)
{
  const gint64 rows = run->frames
      ? run->frames
      : spec_plan_count_output_frames (plan, run->sample_count) - run->first_frame;
  return (SpecFrameRange){run->first_frame, run->first_frame + rows};
}

/* The frames behind some of a run's rows. If a signal is shorter than the run, its last rows of
 * average-time may take frames that lie a little to either side of those. */
static Stretch
make_stretch (const Cutter *self, const SpecRun *run, SpecFrameRange rows)
{
  const SpecPlan *plan = self->plan;
  const SpecFraming *framing = &plan->framing;
  const SpecExtent extent = measure_run (plan, run);
  const gboolean has_intervals = framing->average_time != 0 && self->caller;
  const gint64 margin = has_intervals && run->signals.lengths ? plan->span / framing->hop + 3 : 0;
  SpecTrim trim;
  const gint64 first =
      MAX (spec_framing_find_row (framing, extent, rows.first, &trim).first - margin, 0);
  const gint64 end =
      MIN (spec_framing_row_frames (framing, extent, rows.end - 1).end + margin, extent.frames);
  return (Stretch){run, first, end - first,
      (guint8 *) run->output +
          (rows.first - run->first_frame) * spec_shape_frame_bytes (&plan->output),
      rows.first, has_intervals ? rows.end - rows.first : 0, has_intervals ? (SpecTrim){0} : trim};
}

/* What one signal's stretch takes from a batch. Each interval has room for the longest. */
static gint64
count_batch_frames (const Cutter *self, const Stretch *stretch)
{
  if (stretch->intervals == 0)
    return stretch->frames;
  const gint64 group = spec_framing_count_most_row_frames (&self->plan->framing);
  const gint64 each = MIN (group, stretch->frames) + self->limits.overhead_frames;
  return MAX (stretch->frames, stretch->intervals * each);
}

/* With average-time, a stretch is one interval, or on the caller's stream as many as fit a batch.
 */
static gboolean
add_intervals (Cutter *self, const SpecRun *run, SpecFrameRange rows, GError **error)
{
  gint64 taken = self->caller ? MIN (rows.end - rows.first, self->batch_frames) : 1;
  for (gint64 row = rows.first; row < rows.end;) {
    const gint64 end = MIN (row + taken, rows.end);
    const Stretch stretch = make_stretch (self, run, (SpecFrameRange){row, end});
    const gint64 frames = count_batch_frames (self, &stretch);
    if (frames > self->batch_frames && end - row > 1) {
      taken = MAX ((end - row) * self->batch_frames / frames, 1);
      continue;
    }
    if (!add_stretch (self, &stretch, error))
      return FALSE;
    row = end;
  }
  return TRUE;
}

/* Several signals come only if they fit one batch, or share it. */
static gboolean
add_rows (Cutter *self, const SpecRun *run, SpecFrameRange rows, GError **error)
{
  if (self->plan->settings.average_time != 0)
    return add_intervals (self, run, rows, error);
  const Stretch stretch = make_stretch (self, run, rows);
  return add_stretch (self, &stretch, error);
}

/* In host memory, a signal with a length is simply a shorter run. */
static gboolean
add_short_signal (Cutter *self, SpecRun *run, SpecFrameRange rows, GError **error)
{
  const gsize frame_bytes = spec_shape_frame_bytes (&self->plan->output);
  run->sample_count = *g_steal_pointer (&run->signals.lengths);
  const gint64 end =
      CLAMP (spec_plan_count_output_frames (self->plan, run->sample_count), rows.first, rows.end);
  map_output_up_to (self, (guint8 *) run->output + (rows.end - rows.first) * frame_bytes);
  memset (
      (guint8 *) run->output + (end - rows.first) * frame_bytes, 0, (rows.end - end) * frame_bytes);
  return end == rows.first || add_rows (self, run, (SpecFrameRange){rows.first, end}, error);
}

gint64
spec_run_count_batch_frames (const SpecPlan *plan, const SpecRun *run)
{
  const gint64 signals = (gint64) spec_signals_count (&run->signals);
  const gint64 intervals =
      plan->framing.average_time ? spec_plan_count_output_frames (plan, run->sample_count) : 0;
  const gint64 groups = plan->average ? intervals + 1 : 0;
  return signals * (spec_plan_count_frames (plan, run->sample_count) + groups * SPEC_PART_FRAMES);
}

SpecRun
spec_run_take_signals (const SpecRun *run, gsize first, gsize count, gsize output_bytes)
{
  SpecRun some = *run;
  some.signals.count = count;
  if (first == 0)
    return some;
  some.samples += (gssize) first * run->signals.stride;
  some.output = (float *) ((guint8 *) run->output + first * output_bytes);
  if (some.signals.lengths)
    some.signals.lengths += first;
  return some;
}

/* How many signals a job from the host takes, if each has so many frames. On a GPU, their output
 * must fit a buffer too. */
static gint64
count_fitting_on_host (const Cutter *self, gint64 frames)
{
  const SpecPlan *plan = self->plan;
  const SpecBackend *backend = &self->limits;
  const gint64 fitting = self->batch_frames / (frames + backend->overhead_frames);
  if (!backend->klass || !backend->klass->on_gpu)
    return fitting;
  const guint average = spec_plan_group_frames (plan);
  const gsize bytes =
      (average ? spec_divide_up (frames, average) : 1) * spec_shape_frame_bytes (&plan->output);
  const gsize room =
      spec_job_max_output_bytes (plan, self->batch_frames, self->executor->sizes.segments);
  return MIN (fitting, (gint64) (room / bytes));
}

static gsize
count_signals_of_a_job (const Cutter *self, const SpecRun *run, SpecFrameRange rows)
{
  const SpecBackend *backend = &self->limits;
  const gboolean is_ragged = run->signals.lengths || self->plan->settings.average_time;
  if (run->signals.count <= 1 || rows.end - rows.first > self->batch_frames ||
      (!self->caller && is_ragged))
    return 1;
  const Stretch stretch = make_stretch (self, run, rows);
  const gint64 fitting = !self->caller ? count_fitting_on_host (self, stretch.frames)
                                       : ((gint64) self->batch_frames + backend->overhead_frames) /
          (count_batch_frames (self, &stretch) + backend->overhead_frames);
  return MAX (MIN (fitting, backend->max_signals), 1);
}

static gboolean
are_interleaved (const SpecSignals *signals)
{
  return signals->count > 1 && ABS (signals->stride) < signals->sample_stride;
}

/* The fewest equal steps of at most `most` that take all the signals. */
static gsize
share_evenly (const SpecSignals *signals, gsize most)
{
  return spec_divide_up (signals->count, spec_divide_up (signals->count, most));
}

/* Signals that are interleaved in host memory share their cache lines, so each job takes a few rows
 * of many of them. Returns how many of the signals, or 0 if they are not such. */
static gsize
count_interleaved_signals (const Cutter *self, const SpecRun *run)
{
  const SpecSignals *signals = &run->signals;
  const guint average = spec_plan_group_frames (self->plan);
  if (self->caller || !are_interleaved (signals) || signals->lengths || average == 0)
    return 0;
  const SpecBackend *backend = &self->limits;
  const gint64 frames = (gint64) spec_round_up (
      MAX (4 * backend->overhead_frames, LEAST_INTERLEAVED_FRAMES), average);
  const gsize most = MIN (count_fitting_on_host (self, frames), backend->max_signals);
  return most > 1 ? share_evenly (signals, most) : 0;
}

static gboolean
add_interleaved (Cutter *self, const SpecRun *run, SpecFrameRange rows, gsize step, GError **error)
{
  const gsize bytes = (rows.end - rows.first) * spec_shape_frame_bytes (&self->plan->output);
  const gint64 taken = (gint64) (self->batch_frames / step - self->limits.overhead_frames) /
      spec_plan_group_frames (self->plan);
  for (gint64 row = rows.first; row < rows.end; row += taken) {
    for (gsize first = 0; first < run->signals.count; first += step) {
      SpecRun some =
          spec_run_take_signals (run, first, MIN (step, run->signals.count - first), bytes);
      some.signals.output_stride = bytes;
      if (!add_rows (self, &some, (SpecFrameRange){row, MIN (row + taken, rows.end)}, error))
        return FALSE;
    }
  }
  return TRUE;
}

/* On the caller's stream, interleaved signals share a batch if few would fit it whole, since each
 * batch of whole ones has to read past all the others. Returns how many of them, or 0. */
static gsize
count_sharing_signals (const Cutter *self, const SpecRun *run, gsize fitting)
{
  if (!self->caller || !are_interleaved (&run->signals))
    return 0;
  const gdouble batches = (gdouble) spec_divide_up (run->signals.count, fitting);
  const gdouble bytes = (gdouble) run->sample_count * run->signals.sample_stride;
  if (fitting > 1 &&
      (batches - 1) * bytes < batches * (gdouble) (run->signals.count - 1) * TURN_BYTES)
    return 0;
  const gsize most = MIN (self->limits.max_unpacked_signals,
      self->batch_frames / (self->limits.overhead_frames + LEAST_SHARED_FRAMES));
  return most > 1 && fitting < MIN (run->signals.count, most / 2)
      ? share_evenly (&run->signals, most)
      : 0;
}

static gboolean
add_sharing (Cutter *self, const SpecRun *run, SpecFrameRange rows, gsize step, GError **error)
{
  const gsize bytes = (rows.end - rows.first) * spec_shape_frame_bytes (&self->plan->output);
  gboolean is_added = send_whole_job (self, error);
  const guint whole_batch = self->batch_frames;
  self->batch_frames = whole_batch / step - self->limits.overhead_frames;
  for (gsize first = 0; first < run->signals.count && is_added; first += step) {
    SpecRun some =
        spec_run_take_signals (run, first, MIN (step, run->signals.count - first), bytes);
    some.signals.output_stride = bytes;
    is_added = add_rows (self, &some, rows, error) && send_whole_job (self, error);
  }
  self->batch_frames = whole_batch;
  return is_added;
}

static gboolean
add_run (Cutter *self, const SpecRun *run, GError **error)
{
  if (run->part.totals)
    return add_partial_groups (self,
        &(Stretch){run, run->first_frame, .frames = run->frames, .trim = run->part_trim},
        run->frames, error);
  const SpecFrameRange rows = find_rows (self->plan, run);
  if (rows.first >= rows.end)
    return TRUE;
  const gsize bytes = (rows.end - rows.first) * spec_shape_frame_bytes (&self->plan->output);
  const gsize count = spec_signals_count (&run->signals);
  const gboolean maps =
      self->job.output_memory == SPEC_MEMORY_PLAIN && count * bytes >= LEAST_MAPPED_BYTES;
  self->unmapped = (guint8 *) run->output;
  self->unmapped_bytes = maps ? count * bytes : 0;

  const gsize interleaved = count_interleaved_signals (self, run);
  if (interleaved)
    return add_interleaved (self, run, rows, interleaved, error);
  const gsize step = count_signals_of_a_job (self, run, rows);
  const gsize sharing = count_sharing_signals (self, run, step);
  if (sharing)
    return add_sharing (self, run, rows, sharing, error);
  for (gsize first = 0; first < count; first += step) {
    SpecRun some = spec_run_take_signals (run, first, MIN (step, count - first), bytes);
    if (!(some.signals.lengths && !self->caller ? add_short_signal (self, &some, rows, error)
                                                : add_rows (self, &some, rows, error)))
      return FALSE;
  }
  return TRUE;
}

static gboolean
cut_and_send (Cutter *self, const SpecRun *runs, gsize count, GError **error)
{
  for (const SpecRun *run = runs; run < runs + count; run++) {
    if (!add_run (self, run, error))
      return FALSE;
  }
  if (!send_whole_job (self, error))
    return FALSE;
  while (spec_executor_count_jobs (self->executor) > 0)
    if (!finish_oldest (self, error))
      return FALSE;
  return TRUE;
}

static gboolean
run_all (SpecExecutor *executor, const SpecRun *runs, gsize count, SpecJob kinds,
    const SpecCallerStream *caller, GError **error)
{
  Cutter self = {.executor = executor,
      .plan = executor->plan,
      .caller = caller,
      .batch_frames = executor->sizes.frames,
      .job = kinds};
  self.job.segments = self.segments;
  if (executor->backend)
    self.limits = *executor->backend;
  const gboolean done = cut_and_send (&self, runs, count, error);

  spec_executor_abandon_jobs (executor);
  spec_averager_clear (&self.averager);
  for (guint i = 0; i < SPEC_MAX_JOBS_IN_FLIGHT; i++)
    g_free (self.partials[i].frame);
  return done;
}

gboolean
spec_executor_analyse_runs (SpecExecutor *self, const SpecRun *runs, gsize count,
    SpecMemoryKind samples_memory, SpecMemoryKind output_memory, GError **error)
{
  g_return_val_if_fail (self->workload.use == SPEC_USE_MEMORY, FALSE);
  const SpecJob kinds = {.samples_memory = samples_memory, .output_memory = output_memory};
  return run_all (self, runs, count, kinds, NULL, error);
}

gboolean
spec_executor_analyse (SpecExecutor *self, const SpecRun *runs, gsize count,
    const SpecCallerStream *caller, GError **error)
{
  g_return_val_if_fail (
      self->workload.use == (caller ? SPEC_USE_CALLER_STREAM : SPEC_USE_MEMORY), FALSE);
  const SpecMemoryKind kind = caller ? SPEC_MEMORY_DEVICE : SPEC_MEMORY_PLAIN;
  return run_all (
      self, runs, count, (SpecJob){.samples_memory = kind, .output_memory = kind}, caller, error);
}

gboolean
spec_executor_count_frames (SpecExecutor *self, const SpecRun *run, gint64 *counts,
    const SpecCallerStream *caller, GError **error)
{
  return spec_gpu_backend_count_frames (
      self->backend, &run->signals, run->sample_count, counts, caller, error);
}

gsize
spec_executor_count_workspace (const SpecExecutor *self, const SpecRun *runs, gsize count)
{
  for (const SpecRun *run = runs; run < runs + count; run++)
    if (run->signals.lengths)
      return self->backend->ragged_workspace_bytes;
  return self->backend->workspace_bytes;
}
