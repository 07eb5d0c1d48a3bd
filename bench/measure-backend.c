/* A back end under the executor, with no stream. A measurement is the mean of `count` passes made
 * back to back. */
#include "bench/measure.h"
#include "cuda/gpu.h"
#include "engine/run/executor.h"

#define JOBS_IN_FLIGHT 2

typedef struct {
  Subject subject;
  SpecExecutor *executor;
  guint job_frames;
  SpecMemoryKind memory;
  const guint8 *input;
  guint8 *output; /* all of it on a GPU; else one job's, as in a stream */
} BackendSubject;

static SpecSegment
make_segment (const BackendSubject *self, gint64 first_frame)
{
  const Subject *subject = &self->subject;
  const SpecPlan *plan = subject->plan;
  const guint frames = MIN (self->job_frames, subject->frames - first_frame);
  const SpecSampleRange range = spec_frames_sample_range (plan, first_frame, first_frame + frames);
  const gint64 first_row = self->memory == SPEC_MEMORY_DEVICE ? first_frame : 0;
  return (SpecSegment){
      .samples = self->input + range.start * subject_sample_bytes (subject),
      .first_sample = range.start,
      .sample_count = MIN (range.end, subject->samples) - range.start,
      .run_samples = spec_plan_run_samples (plan, subject->samples),
      .run_length = spec_plan_run_length (plan, subject->samples),
      .first_frame = first_frame,
      .frames = frames,
      .output = (float *) (self->output + first_row * subject_row_bytes (subject)),
  };
}

static gboolean
submit (BackendSubject *self, const SpecSegment *segment, GError **error)
{
  if (!spec_executor_has_room (self->executor) && !spec_executor_finish_job (self->executor, error))
    return FALSE;
  const SpecJob job = {segment, 1, self->memory, self->memory, FALSE};
  spec_executor_start_job (self->executor, &job, NULL);
  return TRUE;
}

static gboolean
drain (BackendSubject *self, GError **error)
{
  while (spec_executor_count_jobs (self->executor) > 0)
    if (!spec_executor_finish_job (self->executor, error))
      return FALSE;
  return TRUE;
}

/* Clears the probed rows on the GPU, where an earlier subject may have left the right values, or
 * fetches them. */
static gboolean
visit_device_probes (BackendSubject *self, gboolean fetch, GError **error)
{
  JsonArray *wanted = json_object_get_array_member (self->subject.request, "probes");
  const gsize bytes = subject_row_bytes (&self->subject);
  gboolean copied = TRUE;
  guint8 *host = g_malloc0 (bytes);
  for (guint i = 0; copied && i < json_array_get_length (wanted); i++) {
    const gint64 row = json_array_get_int_element (wanted, i);
    guint8 *device = self->output + row * bytes;
    copied = spec_gpu_copy (0, fetch ? host : device, fetch ? device : host, bytes, error);
    if (fetch)
      subject_probe (&self->subject, host, row, 1);
  }
  g_free (host);
  return copied;
}

static gboolean
run_probed_pass (BackendSubject *self, GError **error)
{
  const gboolean on_device = self->memory == SPEC_MEMORY_DEVICE;
  if (on_device && !visit_device_probes (self, FALSE, error))
    return FALSE;
  for (gint64 frame = 0; frame < self->subject.frames; frame += self->job_frames) {
    const SpecSegment segment = make_segment (self, frame);
    if (!submit (self, &segment, error) || !drain (self, error))
      return FALSE;
    if (!on_device)
      subject_probe (&self->subject, segment.output, frame, segment.frames);
  }
  return !on_device || visit_device_probes (self, TRUE, error);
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

  const SpecWorkload workload = {SPEC_USE_MEMORY, .segments = 1, .jobs_in_flight = JOBS_IN_FLIGHT};
  self->executor = spec_executor_new ();
  if (!spec_executor_open (self->executor, subject->plan, &options, &workload, error))
    return FALSE;
  const SpecExecutorStatus status = spec_executor_get_status (self->executor);
  self->job_frames = status.batch_frames;
  g_snprintf (subject->variant, sizeof subject->variant, "%s, jobs of %u", status.variant,
      self->job_frames);

  self->memory = measure_get_memory_kind (subject, "memory");
  self->input = measure_get_input (subject, error);
  if (!self->input)
    return FALSE;
  const gsize rows = self->memory == SPEC_MEMORY_DEVICE ? subject->frames : options.batch_frames;
  self->output = measure_alloc (self->memory, rows * subject_row_bytes (subject), error);
  return self->output && run_probed_pass (self, error);
}

static gboolean
backend_run (Subject *subject, guint count, GError **error)
{
  BackendSubject *self = (BackendSubject *) subject;
  const gdouble start = subject_read_clock (subject);
  for (guint pass = 0; pass < count; pass++) {
    for (gint64 frame = 0; frame < subject->frames; frame += self->job_frames) {
      const SpecSegment segment = make_segment (self, frame);
      if (!submit (self, &segment, error))
        return FALSE;
    }
  }
  if (!drain (self, error))
    return FALSE;
  subject_add_seconds (subject, (subject_read_clock (subject) - start) / count);
  return TRUE;
}

static void
backend_close (Subject *subject)
{
  BackendSubject *self = (BackendSubject *) subject;
  g_clear_pointer (&self->executor, spec_executor_free);
  measure_free (self->memory, self->output);
}

const SubjectClass backend_subject = {
    "backend", sizeof (BackendSubject), backend_open, backend_run, backend_close};
