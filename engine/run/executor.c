/* Opens and closes an executor, and tells what it runs on. */
#include "cuda/gpu.h"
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
