/* A back end on its own. A measurement is the mean of `count` passes made back to back. */
#include "bench/measure.h"
#include "cuda/gpu.h"
#include "engine/cpu/cpu.h"

#define LANES 2

typedef struct {
  Subject subject;
  SpecBackend *backend;
  SpecMemoryKind memory;
  const guint8 *input;
  guint8 *output; /* all of it on a GPU; else one job's, as in a stream */
  gboolean busy[LANES];
  guint next_lane;
} BackendSubject;

static SpecJob
make_job (const BackendSubject *self, gint64 first_frame)
{
  const Subject *subject = &self->subject;
  const gint64 start = first_frame * subject->plan->settings.hop_size;
  const gint64 first_sample = MAX (start - SPEC_JOB_SAMPLES_BEFORE, 0);
  const guint frames = MIN (self->backend->max_frames, subject->frames - first_frame);
  const gint64 first_row = self->memory == SPEC_MEMORY_DEVICE ? first_frame : 0;
  return (SpecJob){
      .samples = self->input + first_sample * subject_sample_bytes (subject),
      .samples_memory = self->memory,
      .first_sample = first_sample,
      .sample_count =
          MIN (spec_job_max_samples (subject->plan, frames), subject->samples - first_sample),
      .run_samples = subject->samples,
      .run_length = subject->samples,
      .first_frame = first_frame,
      .frames = frames,
      .output = (float *) (self->output + first_row * subject_row_bytes (subject)),
      .output_memory = self->memory,
  };
}

static gboolean
free_lane (BackendSubject *self, guint lane, GError **error)
{
  const gboolean was_busy = self->busy[lane];
  self->busy[lane] = FALSE;
  return !was_busy || self->backend->klass->wait (self->backend, lane, error);
}

static gboolean
submit (BackendSubject *self, const SpecJob *job, GError **error)
{
  const guint lane = self->next_lane++ % LANES;
  if (!free_lane (self, lane, error))
    return FALSE;
  self->busy[lane] = TRUE;
  return self->backend->klass->submit (self->backend, lane, job, error);
}

static gboolean
drain (BackendSubject *self, GError **error)
{
  for (guint lane = 0; lane < LANES; lane++) {
    if (!free_lane (self, lane, error))
      return FALSE;
  }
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
  for (gint64 frame = 0; frame < self->subject.frames; frame += self->backend->max_frames) {
    const SpecJob job = make_job (self, frame);
    if (!submit (self, &job, error) || !drain (self, error))
      return FALSE;
    if (!on_device)
      subject_probe (&self->subject, job.output, frame, job.frames);
  }
  return !on_device || visit_device_probes (self, TRUE, error);
}

/* `name` is a back end, or an instruction set to hold the CPU's to. */
static SpecBackend *
open_by_name (const char *name, SpecPlan *plan, const SpecBackendConfig *config, GError **error)
{
  static const SpecBackendClass *const classes[] = {
      &spec_backend_fused, &spec_backend_cufft, &spec_backend_cpu};
  for (guint i = 0; i < G_N_ELEMENTS (classes); i++) {
    if (g_str_equal (name, classes[i]->name))
      return classes[i]->open (plan, config, error);
  }
  for (guint set = 0; spec_cpu_instruction_set (set); set++) {
    if (g_str_equal (name, spec_cpu_instruction_set (set)))
      return spec_cpu_open_with (set, plan, config, error);
  }
  g_set_error (error, SPEC_ERROR, SPEC_ERROR_UNSUPPORTED, "This processor has no %s.", name);
  return NULL;
}

static gboolean
backend_open (Subject *subject, GError **error)
{
  BackendSubject *self = (BackendSubject *) subject;
  const SpecBackendConfig config = {
      .max_frames = subject_get_int (subject, "job_frames"),
      .lanes = LANES,
      .memory_limit = subject_get_int (subject, "memory_limit"),
      .threads = subject_get_int (subject, "threads"),
  };
  const char *name = subject_get_string (subject, "backend");
  self->backend = open_by_name (name, subject->plan, &config, error);
  if (!self->backend)
    return FALSE;
  g_snprintf (subject->variant, sizeof subject->variant, "%s, jobs of %u", self->backend->variant,
      self->backend->max_frames);

  self->memory = measure_get_memory_kind (subject, "memory");
  self->input = measure_get_input (subject, error);
  if (!self->input)
    return FALSE;
  const gsize rows = self->memory == SPEC_MEMORY_DEVICE ? subject->frames : config.max_frames;
  self->output = measure_alloc (self->memory, rows * subject_row_bytes (subject), error);
  return self->output && run_probed_pass (self, error);
}

static gboolean
backend_run (Subject *subject, guint count, GError **error)
{
  BackendSubject *self = (BackendSubject *) subject;
  const gdouble start = subject_read_clock (subject);
  for (guint pass = 0; pass < count; pass++) {
    for (gint64 frame = 0; frame < subject->frames; frame += self->backend->max_frames) {
      const SpecJob job = make_job (self, frame);
      if (!submit (self, &job, error))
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
  if (self->backend)
    self->backend->klass->close (self->backend);
  measure_free (self->memory, self->output);
}

const SubjectClass backend_subject = {
    "backend", sizeof (BackendSubject), backend_open, backend_run, backend_close};
