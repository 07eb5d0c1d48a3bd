/* The CPU back end under the executor, with no stream. A measurement is the mean of `count` passes
 * made back to back. */
#include "bench/measure.h"
#include "engine/run/executor.h"

typedef struct {
  Subject subject;
  SpecExecutor *executor;
  guint job_frames;
  const guint8 *input;
  guint8 *output; /* one job's, as in a stream */
} BackendSubject;

static SpecSegment
make_segment (const BackendSubject *self, gint64 first_frame)
{
  const Subject *subject = &self->subject;
  const SpecPlan *plan = subject->plan;
  const guint frames = MIN (self->job_frames, subject->frames - first_frame);
  const SpecSampleRange range = spec_frames_sample_range (plan, first_frame, first_frame + frames);
  return (SpecSegment){
      .samples = self->input + range.start * subject_sample_bytes (subject),
      .first_sample = range.start,
      .sample_count = MIN (range.end, subject->samples) - range.start,
      .run_samples = spec_plan_run_samples (plan, subject->samples),
      .run_length = spec_plan_run_length (plan, subject->samples),
      .first_frame = first_frame,
      .frames = frames,
      .output = (float *) self->output,
  };
}

static gboolean
run_pass (BackendSubject *self, gboolean probes, GError **error)
{
  for (gint64 frame = 0; frame < self->subject.frames; frame += self->job_frames) {
    const SpecSegment segment = make_segment (self, frame);
    spec_executor_start_job (self->executor, &(SpecJob){&segment, .segment_count = 1}, NULL);
    if (!spec_executor_finish_job (self->executor, error))
      return FALSE;
    if (probes)
      subject_probe (&self->subject, segment.output, frame, segment.frames);
  }
  return TRUE;
}

static gboolean
backend_open (Subject *subject, GError **error)
{
  BackendSubject *self = (BackendSubject *) subject;
  SpecOptions options = {.backend = SPEC_CHOOSE_CPU,
      .batch_frames = subject_get_int (subject, "job_frames"),
      .memory_limit = subject_get_int (subject, "memory_limit"),
      .threads = subject_get_int (subject, "threads")};
  /* The name is that of a back end, or of an instruction set to hold the CPU's to. */
  const char *name = subject_get_string (subject, "backend");
  if (!spec_backend_choice_parse (name, &options.backend))
    options.instruction_set = name;

  const SpecWorkload workload = {SPEC_USE_MEMORY, .segments = 1, .jobs_in_flight = 1};
  self->executor = spec_executor_new ();
  if (!spec_executor_open (self->executor, subject->plan, &options, &workload, error))
    return FALSE;
  const SpecExecutorStatus status = spec_executor_get_status (self->executor);
  self->job_frames = status.batch_frames;
  g_snprintf (subject->variant, sizeof subject->variant, "%s, jobs of %u", status.variant,
      self->job_frames);

  self->input = measure_get_input (subject, error);
  if (!self->input)
    return FALSE;
  self->output = g_malloc (self->job_frames * subject_row_bytes (subject));
  return run_pass (self, TRUE, error);
}

static gboolean
backend_run (Subject *subject, guint count, GError **error)
{
  BackendSubject *self = (BackendSubject *) subject;
  const gdouble start = subject_read_clock (subject);
  for (guint pass = 0; pass < count; pass++)
    if (!run_pass (self, FALSE, error))
      return FALSE;
  subject_add_seconds (subject, (subject_read_clock (subject) - start) / count);
  return TRUE;
}

static void
backend_close (Subject *subject)
{
  BackendSubject *self = (BackendSubject *) subject;
  g_clear_pointer (&self->executor, spec_executor_free);
  g_free (self->output);
}

const SubjectClass backend_subject = {
    "backend", sizeof (BackendSubject), backend_open, backend_run, backend_close};
