/* Cuts whole runs into jobs. Short runs share a job, and a long one takes several. */
#include "engine/backend/gpu.h"
#include "engine/cpu/cpu.h"
#include "engine/run/executor-state.h"

/* What becomes of a partial job's output. */
typedef struct {
  float *frame; /* where the job writes */
  guint frames;
  float *output; /* where its group's frame goes, if the job ends the group; else NULL */
} Partial;

typedef struct {
  SpecExecutor *executor;
  const SpecPlan *plan;
  const SpecCallerStream *caller; /* or NULL */
  guint batch_frames;

  SpecJob job; /* the whole job that is being filled */
  SpecSegment segments[SPEC_MAX_SEGMENTS];
  guint job_frames;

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
} Stretch;

/* `first` counts from the stretch's start. */
static SpecSegment
cut_segment (const SpecPlan *plan, const Stretch *stretch, gint64 first, guint frames)
{
  const SpecRun *run = stretch->run;
  const SpecSegment whole = {
      .samples = run->samples,
      .sample_count = run->sample_count,
      .plane_stride = run->plane_stride,
      .run_samples = spec_plan_run_samples (plan, run->sample_count),
      .run_length = spec_plan_run_length (plan, run->sample_count),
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
write_average (Cutter *self, float *output, GError **error)
{
  if (self->job.output_memory != SPEC_MEMORY_DEVICE) {
    spec_averager_finish (&self->averager, output);
    return TRUE;
  }
  const gsize size = spec_shape_frame_bytes (&self->plan->output);
  g_autofree float *frame = g_malloc (size);
  spec_averager_finish (&self->averager, frame);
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
  spec_averager_add (&self->averager, partial->frame, partial->frames);
  partial->frames = 0;
  return !partial->output || write_average (self, partial->output, error);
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

/* For a stretch whose groups each fit a batch. */
static gboolean
add_whole_groups (Cutter *self, const Stretch *stretch, GError **error)
{
  const gint64 frames = stretch->frames;
  const guint average = spec_plan_group_frames (self->plan);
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
    self->job_frames += taken;
    done += taken;
  }
  return TRUE;
}

/* The segment's output is its group's. The caller's stream merges on the GPU, and other work on
 * the host. */
static gboolean
send_partial_job (Cutter *self, SpecSegment *segment, SpecGroupPlace place, GError **error)
{
  SpecJob job = {segment, 1, self->job.samples_memory, self->job.output_memory, .partial = TRUE};
  if (self->caller) {
    SpecBackend *gpu = self->executor->backend;
    return spec_gpu_backend_enqueue (gpu, &job, self->caller, error) &&
        spec_gpu_backend_merge (gpu, segment, place, self->caller, error);
  }

  if (!make_room (self, error))
    return FALSE;
  if (!self->averager.plan)
    spec_averager_init (&self->averager, self->plan);
  Partial *partial = &self->partials[self->executor->jobs_started % SPEC_MAX_JOBS_IN_FLIGHT];
  if (!partial->frame)
    partial->frame = g_malloc (spec_shape_frame_bytes (&self->plan->average->output));
  partial->frames = segment->frames;
  partial->output = place.ends_group ? segment->output : NULL;
  segment->output = partial->frame;
  job.output_memory = SPEC_MEMORY_PLAIN;
  spec_executor_start_job (self->executor, &job, NULL);
  return TRUE;
}

static gboolean
add_partial_groups (Cutter *self, const Stretch *stretch, gint64 group, GError **error)
{
  for (gint64 done = 0; done < stretch->frames;) {
    const gint64 left = MIN (group - done % group, stretch->frames - done);
    SpecSegment segment = cut_segment (self->plan, stretch, done, MIN (left, self->batch_frames));
    segment.output = find_output (self->plan, stretch, done);
    const SpecGroupPlace place = {done % group, segment.frames == left};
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

/* With average-time, the frames of each interval are a stretch that makes one group. */
static gboolean
add_intervals (Cutter *self, const SpecRun *run, GError **error)
{
  const gint64 rows = run->frames ? run->frames : G_MAXINT64;
  SpecInterval interval = {0};
  SpecFrameRange frames;
  for (gint64 row = -run->first_frame;
       row < rows && spec_plan_next_row (self->plan, run->sample_count, &interval, &frames);
       row++) {
    if (row < 0)
      continue;
    const Stretch stretch = {run, frames.first, frames.end - frames.first,
        (guint8 *) run->output + row * spec_shape_frame_bytes (&self->plan->output)};
    if (!add_stretch (self, &stretch, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean
add_run (Cutter *self, const SpecRun *run, GError **error)
{
  if (self->plan->settings.average_time != 0)
    return add_intervals (self, run, error);

  const gint64 frames = spec_plan_count_frames (self->plan, run->sample_count);
  const gint64 average = spec_plan_group_frames (self->plan), first = run->first_frame * average;
  Stretch stretch = {run, first, frames - first, (guint8 *) run->output};
  if (run->frames && average)
    stretch.frames = MIN (stretch.frames, run->frames * average);
  return add_stretch (self, &stretch, error);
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
