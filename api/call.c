/* Runs an analyzer on whole signals, in host memory or on the caller's CUDA stream. */
#include "api/call.h"

#include "api/clips.h"

/* This many signals are handed to the executor at a time. */
#define MOST_RUNS 256

/* Kernels take a sample's stride in 32 bits, and multiply it by a window's length. */
#define MOST_SAMPLE_STRIDE (1 << 18)

static gboolean
refuse_layout (GError **error, const char *message)
{
  g_set_error_literal (error, SPEC_ERROR, GPU_SPECTROGRAM_ERROR_LAYOUT, message);
  return FALSE;
}

static gsize
get_alignment (SpecFormat format)
{
  return format == SPEC_FORMAT_S24 ? 1 : spec_format_bytes (format);
}

static gboolean
describe_input (const GpuSpectrogramLayout *layout, SpecInput *input, GError **error)
{
  if ((guint) layout->type > GPU_SPECTROGRAM_SAMPLE_FLOAT64)
    return spec_refuse_settings (error, "There is no sample type %d.", layout->type);
  *input = (SpecInput){.format = (SpecFormat) layout->type, .channels = layout->channels};
  const gssize size = spec_format_bytes (input->format);
  const gssize step = layout->sample_stride, channel_step = layout->channel_stride;
  const gboolean is_single = layout->channels == 1;
  if ((step == 0 && channel_step == 0) ||
      (step == size * layout->channels && (is_single || channel_step == size)))
    return TRUE;

  input->planar = !is_single;
  input->sample_stride = is_single ? step : 0;
  const gboolean is_readable =
      is_single ? step >= size && step <= MOST_SAMPLE_STRIDE : step == size && channel_step >= size;
  return (is_readable && (is_single ? step : channel_step) % get_alignment (input->format) == 0) ||
      refuse_layout (error, "The samples are neither interleaved nor packed channel by channel.");
}

static gboolean
forces_gpu (const SpecOptions *options)
{
  return options->backend != SPEC_CHOOSE_AUTO && options->backend != SPEC_CHOOSE_CPU;
}

/* Checks the arguments, and takes a runner. */
static gboolean
begin (SpecCall *call, GpuSpectrogramAnalyzer *analyzer, const GpuSpectrogramLayout *layout,
    gint device, GError **error)
{
  SpecInput input = {0};
  if (!describe_input (layout, &input, error))
    return FALSE;

  gint64 frames = 0, longest = 0;
  for (const GpuSpectrogramSignal *s = call->signals; s < call->signals + call->count; s++) {
    if (s->length < 0 || s->length >= SPEC_RUN_OPEN >> 16)
      return spec_refuse_settings (
          error, "A signal cannot have a length of %" G_GINT64_FORMAT ".", s->length);
    if (s->length > 0 && (guintptr) s->samples % get_alignment (input.format) != 0)
      return refuse_layout (error, "The samples are not aligned to their size.");
    frames += spec_plan_count_frames (analyzer->plan, s->length);
    longest = MAX (longest, s->length);
  }
  const gboolean planes_overlap =
      input.planar && layout->channel_stride / layout->sample_stride < longest;
  if (planes_overlap ||
      (device == SPEC_HOST && input.sample_stride && forces_gpu (&analyzer->settings.options)))
    return refuse_layout (error, "The samples are not packed.");

  call->clip = &analyzer->settings.clip;
  call->plane_stride = layout->channel_stride;
  call->runner = spec_runner_take (analyzer, &input, device, frames, error);
  call->plan = call->runner ? spec_executor_get_plan (call->runner->executor) : NULL;
  return call->runner != NULL;
}

static gboolean
begin_on_device (SpecCall *call, GpuSpectrogramAnalyzer *analyzer,
    const GpuSpectrogramLayout *layout, gint device, GError **error)
{
  if (device < 0)
    spec_refuse_settings (error, "device=%d does not exist: GPUs count from 0.", device);
  else
    begin (call, analyzer, layout, device, error);
  return call->runner != NULL;
}

static gboolean
analyse (const SpecCall *call, const SpecCallerStream *caller, GError **error)
{
  if (spec_makes_clips (call->clip))
    return spec_call_make_clips (call, caller, error);

  SpecRun runs[MOST_RUNS];
  for (gsize done = 0; done < call->count;) {
    const gsize count = MIN (call->count - done, MOST_RUNS);
    for (gsize i = 0; i < count; i++)
      runs[i] = spec_call_get_run (call, &call->signals[done++]);
    if (!spec_call_analyse (call, runs, count, caller, error))
      return FALSE;
  }
  return TRUE;
}

static gsize
count_workspace (const SpecCall *call)
{
  return spec_makes_clips (call->clip)
      ? spec_call_count_clip_workspace (call)
      : spec_executor_get_status (call->runner->executor).workspace_bytes;
}

gboolean
gpu_spectrogram_analyzer_run (GpuSpectrogramAnalyzer *analyzer, const GpuSpectrogramLayout *layout,
    const GpuSpectrogramSignal *signals, gsize count, GError **error)
{
  g_return_val_if_fail (analyzer && layout && (signals || count == 0), FALSE);
  SpecCall call = {.signals = signals, .count = count};
  return begin (&call, analyzer, layout, SPEC_HOST, error) &&
      spec_runner_give_back (analyzer, call.runner, analyse (&call, NULL, error));
}

gboolean
gpu_spectrogram_analyzer_get_workspace_size (GpuSpectrogramAnalyzer *analyzer,
    const GpuSpectrogramLayout *layout, const GpuSpectrogramSignal *signals, gsize count,
    int device, gsize *size, GError **error)
{
  g_return_val_if_fail (analyzer && layout && (signals || count == 0) && size, FALSE);
  SpecCall call = {.signals = signals, .count = count};
  if (!begin_on_device (&call, analyzer, layout, device, error))
    return FALSE;
  *size = count_workspace (&call);
  return spec_runner_give_back (analyzer, call.runner, TRUE);
}

static gboolean
check_workspace (const SpecCall *call, const GpuSpectrogramCuda *cuda, GError **error)
{
  const gsize needed = count_workspace (call);
  if (needed == 0 || (cuda->workspace_size >= needed && (guintptr) cuda->workspace % 256 == 0))
    return TRUE;
  g_set_error (error, SPEC_ERROR, GPU_SPECTROGRAM_ERROR_WORKSPACE,
      "The workspace must have %zu bytes and be aligned to 256; it has %zu.", needed,
      cuda->workspace_size);
  return FALSE;
}

gboolean
gpu_spectrogram_analyzer_enqueue (GpuSpectrogramAnalyzer *analyzer,
    const GpuSpectrogramLayout *layout, const GpuSpectrogramSignal *signals, gsize count,
    const GpuSpectrogramCuda *cuda, GError **error)
{
  g_return_val_if_fail (analyzer && layout && (signals || count == 0) && cuda, FALSE);
  SpecCall call = {.signals = signals, .count = count};
  const SpecCallerStream caller = {cuda->stream, cuda->workspace};
  return begin_on_device (&call, analyzer, layout, cuda->device, error) &&
      spec_runner_give_back (analyzer, call.runner,
          check_workspace (&call, cuda, error) && analyse (&call, &caller, error));
}
