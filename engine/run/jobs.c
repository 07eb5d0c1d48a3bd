/* Keeps jobs in flight on the back end. If the GPU fails and the CPU may take over, every
 * unfinished job is redone there. */
#include "engine/base/log.h"
#include "engine/run/executor-state.h"

guint
spec_executor_count_jobs (const SpecExecutor *self)
{
  return self->jobs_started - self->jobs_finished;
}

gboolean
spec_executor_has_room (const SpecExecutor *self)
{
  return spec_executor_count_jobs (self) < self->reservation.sizes.jobs_in_flight;
}

static void
leave_gpu (SpecExecutor *self, const GError *cause)
{
  spec_log ("the GPU failed with %u jobs unfinished: %s", spec_executor_count_jobs (self),
      cause->message);
  spec_reservation_fall_back (&self->reservation, cause, &self->failure);
}

void
spec_executor_start_job (SpecExecutor *self, const SpecJob *job, float *host_output)
{
  SpecJobInFlight *kept = &self->jobs[self->jobs_started++ % SPEC_MAX_JOBS_IN_FLIGHT];
  kept->job = *job;
  kept->job.segments =
      memcpy (kept->segments, job->segments, job->segment_count * sizeof (SpecSegment));
  kept->host_output = host_output;

  /* The CPU starts a job only when its result is wanted, so none holds up an earlier one. */
  SpecBackend *gpu = spec_executor_get_gpu (self);
  g_autoptr (GError) error = NULL;
  if (gpu && !gpu->klass->submit (gpu, job, &error))
    leave_gpu (self, error);
}

static SpecJobInFlight *
wait_for_oldest (SpecExecutor *self)
{
  SpecBackend *gpu = spec_executor_get_gpu (self);
  g_autoptr (GError) error = NULL;
  if (gpu && !gpu->klass->wait (gpu, &error))
    leave_gpu (self, error);
  return &self->jobs[self->jobs_finished++ % SPEC_MAX_JOBS_IN_FLIGHT];
}

static gboolean
run_on_cpu (const SpecExecutor *self, SpecJobInFlight *kept, GError **error)
{
  SpecJob *job = &kept->job;
  if (kept->host_output) {
    kept->segments[0].output = kept->host_output;
    job->output_memory = SPEC_MEMORY_PLAIN;
  }
  if (job->samples_memory == SPEC_MEMORY_DEVICE || job->output_memory == SPEC_MEMORY_DEVICE) {
    const GError *cause = self->reservation.passed_over;
    g_set_error (error, SPEC_ERROR, cause ? cause->code : SPEC_ERROR_UNSUPPORTED,
        "%s%sThe CPU cannot work on memory that is on the GPU.", cause ? cause->message : "",
        cause ? " " : "");
    return FALSE;
  }
  SpecBackend *cpu = self->reservation.backend;
  return cpu->klass->submit (cpu, job, error) && cpu->klass->wait (cpu, error);
}

gboolean
spec_executor_finish_job (SpecExecutor *self, GError **error)
{
  SpecJobInFlight *kept = wait_for_oldest (self);
  if (!self->failure && (spec_executor_get_gpu (self) || run_on_cpu (self, kept, &self->failure)))
    return TRUE;
  g_propagate_error (error, g_error_copy (self->failure));
  return FALSE;
}

void
spec_executor_abandon_jobs (SpecExecutor *self)
{
  while (spec_executor_count_jobs (self) > 0)
    wait_for_oldest (self);
}
