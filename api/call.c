/* Runs an analyzer on whole signals, in host memory or on the caller's CUDA stream. */
#include "api/analyzer.h"
#include "engine/clip/whole-runs.h"

/* Kernels take a sample's stride in 32 bits, and multiply it by a window's length. */
#define MOST_SAMPLE_STRIDE (1 << 18)

typedef struct {
  const GpuSpectrogramSignal *signals;
  gsize count;
  SpecRunner *runner;
  SpecRun *runs;
  SpecClipWork clips; /* its format is NULL without clips */
} Call;

static void
clear_call (Call *call)
{
  g_free (call->runs);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Call, clear_call)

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
begin (Call *call, GpuSpectrogramAnalyzer *analyzer, const GpuSpectrogramLayout *layout,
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

  if (!(call->runner = spec_runner_take (analyzer, &input, device, frames, error)))
    return FALSE;
  const SpecClipFormat *clip = spec_analyzer_get_clips (analyzer);
  call->runs = g_new (SpecRun, call->count);
  for (gsize i = 0; i < call->count; i++) {
    const GpuSpectrogramSignal *s = &call->signals[i];
    call->runs[i] = (SpecRun){s->samples, s->length, layout->channel_stride, .output = s->output};
    if (clip && s->padded_length > s->length)
      call->runs[i].frames = spec_plan_count_output_frames (analyzer->plan, s->padded_length);
  }
  call->clips =
      (SpecClipWork){clip, call->runner->executor, call->runner->clipper, call->runs, call->count};
  return TRUE;
}

static gboolean
begin_on_device (Call *call, GpuSpectrogramAnalyzer *analyzer, const GpuSpectrogramLayout *layout,
    gint device, GError **error)
{
  if (device < 0)
    spec_refuse_settings (error, "device=%d does not exist: GPUs count from 0.", device);
  else
    begin (call, analyzer, layout, device, error);
  return call->runner != NULL;
}

static gboolean
check_pointers (const Call *call, GError **error)
{
  const SpecPlan *plan = spec_executor_get_plan (call->runner->executor);
  for (const GpuSpectrogramSignal *s = call->signals; s < call->signals + call->count; s++) {
    const gboolean lacks_samples = !s->samples && s->length > 0;
    if (lacks_samples || (!s->output && spec_plan_count_output_frames (plan, s->length) > 0))
      return spec_refuse_settings (error, "The pointer to the %s of signal %td is NULL.",
          lacks_samples ? "samples" : "output", s - call->signals);
  }
  return TRUE;
}

static gboolean
analyse (const Call *call, const SpecCallerStream *caller, GError **error)
{
  if (!check_pointers (call, error))
    return FALSE;
  return call->clips.format
      ? spec_clip_work_do (&call->clips, caller, error)
      : spec_executor_analyse (call->runner->executor, call->runs, call->count, caller, error);
}

static gsize
count_workspace (const Call *call)
{
  return call->clips.format ? spec_clip_work_count_workspace (&call->clips)
                            : spec_executor_get_status (call->runner->executor).workspace_bytes;
}

gboolean
gpu_spectrogram_analyzer_run (GpuSpectrogramAnalyzer *analyzer, const GpuSpectrogramLayout *layout,
    const GpuSpectrogramSignal *signals, gsize count, GError **error)
{
  g_return_val_if_fail (analyzer && layout && (signals || count == 0), FALSE);
  g_auto (Call) call = {.signals = signals, .count = count};
  return begin (&call, analyzer, layout, SPEC_HOST, error) &&
      spec_runner_give_back (analyzer, call.runner, analyse (&call, NULL, error));
}

gboolean
gpu_spectrogram_analyzer_get_workspace_size (GpuSpectrogramAnalyzer *analyzer,
    const GpuSpectrogramLayout *layout, const GpuSpectrogramSignal *signals, gsize count,
    int device, gsize *size, GError **error)
{
  g_return_val_if_fail (analyzer && layout && (signals || count == 0) && size, FALSE);
  g_auto (Call) call = {.signals = signals, .count = count};
  if (!begin_on_device (&call, analyzer, layout, device, error))
    return FALSE;
  *size = count_workspace (&call);
  return spec_runner_give_back (analyzer, call.runner, TRUE);
}

static gboolean
check_workspace (const Call *call, const GpuSpectrogramCuda *cuda, GError **error)
{
  const gsize needed = count_workspace (call);
  const gsize size = cuda->workspace ? cuda->workspace_size : 0;
  if (needed == 0 || (size >= needed && (guintptr) cuda->workspace % 256 == 0))
    return TRUE;
  g_set_error (error, SPEC_ERROR, GPU_SPECTROGRAM_ERROR_WORKSPACE,
      "The workspace must have %zu bytes and be aligned to 256; it has %zu.", needed, size);
  return FALSE;
}

gboolean
gpu_spectrogram_analyzer_enqueue (GpuSpectrogramAnalyzer *analyzer,
    const GpuSpectrogramLayout *layout, const GpuSpectrogramSignal *signals, gsize count,
    const GpuSpectrogramCuda *cuda, GError **error)
{
  g_return_val_if_fail (analyzer && layout && (signals || count == 0) && cuda, FALSE);
  g_auto (Call) call = {.signals = signals, .count = count};
  const SpecCallerStream caller = {cuda->stream, cuda->workspace};
  return begin_on_device (&call, analyzer, layout, cuda->device, error) &&
      spec_runner_give_back (analyzer, call.runner,
          check_workspace (&call, cuda, error) && analyse (&call, &caller, error));
}
