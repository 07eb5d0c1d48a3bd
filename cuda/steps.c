#include "cuda/steps.h"

#include "cuda/kernel-table.h"

#define MOST_RANK_BITS 5

/* Single frames of a longer group are averaged in two steps, to keep enough threads busy. */
#define MOST_FRAMES_IN_ONE_STEP (4 * SPEC_PART_FRAMES)

gboolean
spec_steps_load (SpecGpuBackend *backend, SpecGpuKernel kernel, GError **error)
{
  SpecKernelInfo info = spec_kernel_needs (kernel);
  const gboolean loaded = spec_gpu_backend_load (backend, kernel, &info, error);
  backend->step_functions[kernel] = info.function;
  return loaded;
}

gboolean
spec_steps_prepare (SpecGpuBackend *backend, GError **error)
{
  const SpecPlan *plan = backend->plan;
  if (plan->dct)
    backend->tables[SPEC_TABLE_DCT].contents =
        g_bytes_new_static (plan->dct, sizeof (float) * plan->output_values * plan->linear_values);
  return (plan->settings.average == 1 || spec_steps_load (backend, SPEC_KERNEL_AVERAGE, error)) &&
      (!plan->dct || spec_steps_load (backend, SPEC_KERNEL_DCT, error));
}

SpecTiling
spec_tiling (guint rows, guint columns)
{
  const guint rank_bits = MIN (g_bit_storage (columns - 1), MOST_RANK_BITS);
  return (SpecTiling){
      rows, columns, rank_bits, spec_divide_up (columns, SPEC_TILE_DEPTH << rank_bits)};
}

SpecBins
spec_bins (const SpecPlan *plan)
{
  static const SpecValue values[] = {[SPEC_OUTPUT_POWER] = SPEC_VALUE_POWER,
      [SPEC_OUTPUT_MAGNITUDE] = SPEC_VALUE_MAGNITUDE,
      [SPEC_OUTPUT_COMPLEX] = SPEC_VALUE_COMPLEX};
  return (SpecBins){values[plan->settings.output], plan->halve_edge_bins ? 0.5F : 1,
      plan->first_bin, plan->kept_bins};
}

SpecParts
spec_parts (const SpecGpuJob *job, guint span)
{
  return (SpecParts){job->frames, job->group, span, spec_divide_up (job->group, span)};
}

gboolean
spec_source_is_plain (const SpecSource *source, const SpecPlan *plan)
{
  return source->window_size == (guint) plan->settings.fft_size && !source->big_endian &&
      !source->remove_dc && source->stream_preemphasis == 0 && source->frame_preemphasis == 0;
}

static gboolean
takes_dct (const SpecSteps *steps)
{
  return steps->backend->plan->dct && !steps->job->partial;
}

float *
spec_steps_advance (SpecSteps *steps, guint width, gboolean ends_linear, SpecLogArgs *log)
{
  const SpecPlan *plan = steps->backend->plan;
  const gboolean adds_floor = plan->settings.log_floor_mode == SPEC_FLOOR_ADD;
  *log = (SpecLogArgs){
      .enabled = ends_linear && !steps->job->partial && plan->settings.log != SPEC_LOG_NONE,
      .floor = adds_floor ? 0 : plan->log_floor,
      .of_floor = plan->log_of_floor,
      .addend = adds_floor ? plan->log_floor : 0,
      .factor = plan->log2_factor};

  float *output =
      ends_linear && !takes_dct (steps) ? steps->job->output : steps->backend->scratch[steps->turn];
  steps->turn ^= 1;
  steps->rows = output;
  steps->width = width;
  return output;
}

void
spec_steps_launch (SpecSteps *steps, SpecGpuKernel kernel, void *args)
{
  const SpecTiling *tiling = args;
  const SpecLaunch launch = {.kernel = kernel,
      .function = steps->backend->step_functions[kernel],
      .blocks =
          spec_divide_up (tiling->rows * tiling->tiles << tiling->rank_bits, SPEC_STEP_THREADS),
      .threads = SPEC_STEP_THREADS,
      .args = args};
  if (steps->status == SPEC_STATUS_OK)
    steps->status = spec_cuda->launch (&launch, steps->job->stream);
}

void
spec_steps_run (
    SpecSteps *steps, SpecGpuKernel kernel, SpecStepArgs *args, guint width, gboolean ends_linear)
{
  args->input = steps->rows;
  args->input_width = steps->width;
  args->output = spec_steps_advance (steps, width, ends_linear, &args->log);
  spec_steps_launch (steps, kernel, args);
}

SpecStatus
spec_steps_finish (SpecSteps *steps, guint span)
{
  const SpecPlan *plan = steps->backend->plan;
  const SpecGpuJob *job = steps->job;
  const guint channels = plan->output_channels;

  SpecParts parts = spec_parts (job, span);
  while (parts.span < job->group) {
    const gboolean is_last = parts.span > 1 || job->group <= MOST_FRAMES_IN_ONE_STEP;
    const SpecParts merged = spec_parts (job, is_last ? job->group : SPEC_PART_FRAMES);
    SpecStepArgs args = {.tiling = spec_tiling (spec_part_count (&merged) * channels, steps->width),
        .average = {parts, merged, channels, plan->settings.average_mode == SPEC_AVERAGE_MAX}};
    spec_steps_run (steps, SPEC_KERNEL_AVERAGE, &args, steps->width, is_last);
    parts = merged;
  }

  if (takes_dct (steps)) {
    SpecStepArgs args = {
        .tiling = spec_tiling (spec_part_count (&parts) * channels, plan->output_values),
        .input = steps->rows,
        .input_width = steps->width,
        .table = steps->backend->tables[SPEC_TABLE_DCT].on_gpu,
        .output = job->output};
    spec_steps_launch (steps, SPEC_KERNEL_DCT, &args);
  }
  return steps->status;
}
