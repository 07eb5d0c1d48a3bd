#include "cuda/long-average.h"

#include "cuda/stages.h"

static gboolean
is_needed (const SpecGpuBackend *self)
{
  return self->flight_count == 0 && self->plan->average;
}

gboolean
spec_long_average_prepare (SpecGpuBackend *self, GError **error)
{
  return !is_needed (self) || spec_stages_load (self, SPEC_KERNEL_MERGE, error);
}

void
spec_long_average_add_workspace (SpecGpuBackend *self)
{
  if (!is_needed (self))
    return;
  const gsize bytes = spec_shape_frame_bytes (&self->plan->average->output);
  spec_arena_add (&self->workspace, &self->batch_average, bytes);
  spec_arena_add (
      &self->workspace, &self->average_totals, bytes / sizeof (float) * sizeof (double));
}

gboolean
spec_long_average_merge (SpecBackend *backend, const SpecSegment *segment, SpecGroupPlace place,
    const SpecCallerStream *caller, GError **error)
{
  SpecGpuBackend *self = (SpecGpuBackend *) backend;
  g_auto (SpecDeviceScope) scope = {0};
  if (!spec_device_enter (&scope, self->device, error))
    return FALSE;

  const SpecStage *average = self->plan->average;
  const guint width = spec_shape_values (&average->output), frames = segment->frames;
  const SpecGpuJob rest = {.stream = spec_caller_stream (caller),
      .stages_end = spec_job_stages_end (self->plan, !place.ends_group)};
  const SpecGpuSegment row = {
      .frames = 1, .group = 1, .output = place.ends_group ? segment->output : self->batch_average};
  SpecProgress progress = {self, &rest, &row, .next = average + 1, .rows = self->batch_average,
      .width = width, .span = 1};

  SpecRowArgs args = {.tiling = spec_tiling (average->output.channels, width),
      .merge = {.totals = self->average_totals,
          .frames = frames,
          .share = 1 / (double) (place.frames_before + frames),
          .is_first = place.frames_before == 0,
          .maximum = average->average.takes_maximum}};
  spec_stages_run (&progress, SPEC_KERNEL_MERGE, &args, width);
  return spec_device_check (spec_stages_finish (&progress), "averaging", error);
}
