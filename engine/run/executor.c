/* Opens and closes an executor, and tells what it runs on. */
#include "engine/backend/gpu.h"
#include "engine/base/log.h"
#include "engine/run/executor-state.h"

SpecExecutor *
spec_executor_new (void)
{
  return g_new0 (SpecExecutor, 1);
}

void
spec_executor_free (SpecExecutor *self)
{
  spec_executor_close (self);
  g_free (self);
}

gboolean
spec_executor_check (const SpecSettings *settings, const SpecOptions *options, GError **error)
{
  return spec_plan_check_settings (settings, error) &&
      spec_reservation_check (settings, options, error);
}

gboolean
spec_executor_open (SpecExecutor *self, SpecPlan *plan, const SpecOptions *options,
    const SpecWorkload *workload, GError **error)
{
  const SpecReservation *reservation = &self->reservation;
  g_return_val_if_fail (!reservation->plan, FALSE);
  if (!spec_reservation_make (&self->reservation, plan, options, workload, error)) {
    spec_executor_close (self);
    return FALSE;
  }
  spec_log ("%s (%s) runs batches of up to %u frames, %u at a time",
      reservation->backend->klass->name, reservation->backend->variant, reservation->sizes.frames,
      reservation->sizes.jobs_in_flight);
  return TRUE;
}

void
spec_executor_close (SpecExecutor *self)
{
  spec_reservation_clear (&self->reservation);
  g_clear_error (&self->failure);
  self->jobs_started = self->jobs_finished = 0;
}

const SpecPlan *
spec_executor_get_plan (const SpecExecutor *self)
{
  return self->reservation.plan;
}

static const char *
explain_backend (const SpecReservation *reservation)
{
  if (reservation->too_short_for_gpu)
    return "The input is short, so the CPU should finish before CUDA would have started. Set "
           "backend=gpu to use the GPU anyway.";
  if (reservation->passed_over)
    return reservation->passed_over->message;
  if (reservation->options.backend <= SPEC_CHOOSE_GPU)
    return "It is the fastest for these settings.";
  return "The backend property asks for it.";
}

/* A machine without a GPU is no cause for alarm; one whose GPU goes unused is. */
static gboolean
fell_back (const SpecReservation *reservation)
{
  const GError *cause = reservation->passed_over;
  return cause && !reservation->backend->klass->on_gpu &&
      (cause->code != SPEC_ERROR_NO_GPU || spec_gpu_is_installed ());
}

SpecExecutorStatus
spec_executor_get_status (const SpecExecutor *self)
{
  const SpecReservation *reservation = &self->reservation;
  const SpecBackend *backend = reservation->backend;
  if (!reservation->plan)
    return (SpecExecutorStatus){0};

  SpecExecutorStatus status = {
      .batch_frames = reservation->sizes.frames,
      .segments = reservation->sizes.segments,
      .jobs_in_flight = reservation->sizes.jobs_in_flight,
      .host_bytes = spec_reservation_host_bytes (reservation),
      .device_bytes = spec_reservation_device_bytes (reservation),
  };
  if (backend) {
    status.backend = backend->klass;
    status.variant = backend->variant;
    status.reason = explain_backend (reservation);
    status.fall_back_cause = fell_back (reservation) ? reservation->passed_over : NULL;
    status.workspace_bytes = backend->workspace_bytes;
  }
  return status;
}

/* Keeps jobs in flight on the back end. If the GPU fails and the CPU may take over, every
 * unfinished job is redone there. */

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
