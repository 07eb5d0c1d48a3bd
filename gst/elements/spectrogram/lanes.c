#include "gst/elements/spectrogram/lanes.h"

#include "engine/base/workers.h"
#include "gst/elements/spectrogram/device-allocator.h"

void
spec_lanes_init (SpecLanes *self, SpecReservation *reservation)
{
  *self = (SpecLanes){.reservation = reservation};
  for (guint i = 0; i < reservation->sizes.lanes; i++)
    self->lanes[i].host = spec_pool_take (reservation->outputs);
}

void
spec_lanes_clear (SpecLanes *self)
{
  for (guint i = 0; i < SPEC_MAX_LANES; i++)
    g_clear_pointer (&self->lanes[i].host, spec_block_release);
  g_clear_error (&self->failure);
}

gboolean
spec_lanes_have_room (const SpecLanes *self)
{
  return self->busy < self->reservation->sizes.lanes;
}

/* NULL after a fall-back or a failure too. */
static SpecBackend *
get_gpu (const SpecLanes *self)
{
  SpecBackend *backend = self->reservation->backend;
  return backend && backend->klass->on_gpu ? backend : NULL;
}

static void
aim_at (SpecJob *job, const SpecBlock *block)
{
  job->output = (float *) block->data;
  job->output_memory = block->kind;
}

static void
leave_gpu (SpecLanes *self, const GError *cause)
{
  GST_INFO ("the GPU failed with %u jobs unfinished: %s", self->busy, cause->message);
  spec_reservation_fall_back (self->reservation, cause, &self->failure);
  self->left_gpu = TRUE;
  for (guint i = 0; i < SPEC_MAX_LANES; i++)
    g_clear_pointer (&self->lanes[i].device, spec_block_release);
}

void
spec_lanes_start (SpecLanes *self, const SpecJob *job)
{
  const SpecReservation *reservation = self->reservation;
  const guint index = (self->oldest + self->busy++) % reservation->sizes.lanes;
  SpecLane *lane = &self->lanes[index];
  lane->job = *job;

  /* The CPU starts a job only when its result is wanted, so none holds up an earlier one. */
  SpecBackend *gpu = get_gpu (self);
  if (!gpu)
    return;
  if (reservation->device_outputs)
    lane->device = spec_pool_take (reservation->device_outputs);
  aim_at (&lane->job, lane->device ? lane->device : lane->host);

  g_autoptr (GError) error = NULL;
  if (!gpu->klass->submit (gpu, index, &lane->job, &error))
    leave_gpu (self, error);
}

static SpecLane *
wait_for_oldest (SpecLanes *self)
{
  const guint index = self->oldest;
  SpecBackend *gpu = get_gpu (self);
  g_autoptr (GError) error = NULL;
  if (gpu && !gpu->klass->wait (gpu, index, &error))
    leave_gpu (self, error);

  self->oldest = (index + 1) % self->reservation->sizes.lanes;
  self->busy--;
  return &self->lanes[index];
}

/* The lane gives its block away if the pool has another, and otherwise a copy. */
static GstMemory *
take_host_output (SpecLanes *self, SpecLane *lane, gsize size, GError **error)
{
  SpecBlock *result = lane->host;
  SpecBlock *spare = spec_pool_take (self->reservation->outputs);
  if (spare) {
    lane->host = spare;
  } else if ((result = spec_block_new (SPEC_MEMORY_PLAIN, 0, size))) {
    spec_workers_copy (result->data, lane->host->data, size, self->reservation->options.threads);
  } else {
    g_set_error (error, SPEC_ERROR, SPEC_ERROR_NO_MEMORY,
        "The system has no %zu bytes of memory left for the next buffer. Let go of earlier ones.",
        size);
    return NULL;
  }
  return spec_block_wrap (result, size);
}

GstMemory *
spec_lanes_finish (SpecLanes *self, GError **error)
{
  SpecLane *lane = wait_for_oldest (self);
  if (self->failure) {
    g_propagate_error (error, g_error_copy (self->failure));
    return NULL;
  }

  if (!get_gpu (self)) {
    SpecBackend *cpu = self->reservation->backend;
    aim_at (&lane->job, lane->host);
    if (!cpu->klass->submit (cpu, 0, &lane->job, error) || !cpu->klass->wait (cpu, 0, error))
      return NULL;
  }

  const gsize size = spec_job_output_bytes (self->reservation->plan, &lane->job);
  if (lane->device)
    return spec_device_memory_new (g_steal_pointer (&lane->device), size);
  return take_host_output (self, lane, size, error);
}

void
spec_lanes_abandon (SpecLanes *self)
{
  while (self->busy > 0) {
    SpecLane *lane = wait_for_oldest (self);
    g_clear_pointer (&lane->device, spec_block_release);
  }
}
