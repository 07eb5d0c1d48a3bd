/* The inverse, and gradients. */
#include "api/analyzer.h"

static gboolean
check_task (const GpuSpectrogramAnalyzer *analyzer, SpecTask task, GError **error)
{
  return spec_task_check (task, analyzer->plan, error) &&
      (!spec_analyzer_get_clips (analyzer) ||
          spec_refuse_settings (error,
              "%s cannot be combined with {clip.frames}, {clip.normalize}, {clip.mfcc} or "
              "{clip.layout}. Leave those out.",
              task == SPEC_TASK_GRADIENT ? "A gradient" : "The inverse"));
}

gboolean
gpu_spectrogram_analyzer_check_inverse (const GpuSpectrogramAnalyzer *analyzer, GError **error)
{
  g_return_val_if_fail (analyzer, FALSE);
  return check_task (analyzer, SPEC_TASK_INVERSE, error);
}

gboolean
gpu_spectrogram_analyzer_check_gradient (const GpuSpectrogramAnalyzer *analyzer, GError **error)
{
  g_return_val_if_fail (analyzer, FALSE);
  return check_task (analyzer, SPEC_TASK_GRADIENT, error);
}

gint64
gpu_spectrogram_analyzer_count_samples (const GpuSpectrogramAnalyzer *analyzer, gint64 frames)
{
  g_return_val_if_fail (analyzer, 0);
  return spec_plan_count_least_samples (analyzer->plan, MIN (frames, SPEC_RUN_OPEN >> 24));
}

gboolean
spec_check_pointer (
    const void *pointer, gboolean is_empty, gsize alignment, const char *name, GError **error)
{
  if (is_empty)
    return TRUE;
  if (!pointer)
    return spec_refuse_settings (error, "The pointer to the %s is NULL.", name);
  return (guintptr) pointer % alignment == 0 ||
      spec_fail (error, (SpecError) GPU_SPECTROGRAM_ERROR_LAYOUT,
          "The %s are not aligned to their size.", name);
}

static gboolean
synthesise (const SpecRunner *runner, const SpecSynthesisJob *job, SpecPlace place, GError **error)
{
  if (runner->inverter)
    return spec_inverter_run (runner->inverter, &job->inverse, error);
  if (place.device == SPEC_HOST)
    return spec_synthesizer_run (runner->synthesizer, job, NULL, error);
  const gsize needed = spec_synthesizer_count_workspace (runner->synthesizer, job);
  if (place.workspace_size) {
    *place.workspace_size = needed;
    return TRUE;
  }
  const SpecCallerStream caller = {place.cuda->stream, place.cuda->workspace};
  return spec_check_workspace (place.cuda, needed, error) &&
      spec_synthesizer_run (runner->synthesizer, job, &caller, error);
}

/* The job has `frames` frames over all its signals. */
static gboolean
perform (GpuSpectrogramAnalyzer *analyzer, SpecTask task, SpecInput input, gint64 frames,
    const SpecSynthesisJob *job, SpecPlace place, GError **error)
{
  if ((spec_analyzer_get_clips (analyzer) && !check_task (analyzer, task, error)) ||
      ((place.cuda || place.workspace_size) && !spec_check_device (place.device, error)))
    return FALSE;
  SpecRunnerKind kind = {input, place.device, .task = task};
  kind.frames = spec_runner_round_frames (analyzer, place.device, frames);
  SpecRunner *runner = spec_runner_take (analyzer, kind, spec_place_is_captured (place), error);
  return runner && spec_runner_give_back (analyzer, runner, synthesise (runner, job, place, error));
}

static gboolean
perform_inverse (GpuSpectrogramAnalyzer *analyzer, const GpuSpectrogramInverse *inverse,
    SpecPlace place, GError **error)
{
  const gsize count = inverse->count;
  const gint64 frames = inverse->frames, length = inverse->length, channels = inverse->channels;
  const SpecInput input = {.format = SPEC_FORMAT_F32, .channels = inverse->channels, .rate = 1};
  if (frames < 0 || frames >= (SPEC_RUN_OPEN >> 24) / (gint64) MAX (count, 1))
    return spec_refuse_settings (
        error, "A signal cannot have %" G_GINT64_FORMAT " frames.", frames);
  const gboolean is_unread = count == 0 || place.workspace_size;
  if (!spec_check_lengths (NULL, count, length, error) ||
      !spec_plan_check_input (&(SpecSettings){0}, &input, error) ||
      !spec_check_pointer (
          inverse->spectra, is_unread || frames == 0, 2 * sizeof (float), "spectra", error) ||
      !spec_check_pointer (
          inverse->samples, is_unread || length == 0, sizeof (float), "samples", error))
    return FALSE;

  const gint64 frame_floats = channels * 2 * spec_settings_count_bins (&analyzer->plan->settings);
  const SpecSynthesisJob job = {.inverse = {count, inverse->spectra, frames * frame_floats, 0,
                                    frames, inverse->samples, length * channels, .length = length}};
  return perform (analyzer,
      inverse->takes_gradient ? SPEC_TASK_INVERSE_GRADIENT : SPEC_TASK_INVERSE, input,
      (gint64) count * frames, &job, place, error);
}

static gboolean
perform_gradient (GpuSpectrogramAnalyzer *analyzer, const GpuSpectrogramLayout *layout,
    const GpuSpectrogramGradient *gradient, SpecPlace place, GError **error)
{
  const GpuSpectrogramArray *array = &gradient->array;
  SpecSynthesisJob job = {.gradient = {.gradients = array->output, .output = gradient->samples}};
  SpecInput input;
  if (!spec_describe_array (layout, array, &input, &job.gradient.run, error))
    return FALSE;
  if (array->lengths && array->lengths_on_device && !place.cuda && !place.workspace_size)
    return spec_refuse_settings (error, "The lengths are on a GPU, but the samples are not.");

  const gint64 frames = spec_plan_count_frames (analyzer->plan, array->length);
  const gboolean is_unread = array->count == 0 || array->length == 0 || place.workspace_size;
  const gsize value_bytes = sizeof (float) << (analyzer->plan->output.type == SPEC_TYPE_COMPLEX64);
  return spec_check_pointer (array->samples, is_unread, 1, "samples", error) &&
      spec_check_pointer (
          array->output, is_unread || frames == 0, value_bytes, "output's gradients", error) &&
      spec_check_pointer (
          gradient->samples, is_unread, sizeof (float), "samples' gradients", error) &&
      (place.workspace_size || array->lengths_on_device ||
          spec_check_lengths (array->lengths, array->count, array->length, error)) &&
      perform (
          analyzer, SPEC_TASK_GRADIENT, input, (gint64) array->count * frames, &job, place, error);
}

static SpecPlace
find_place (const GpuSpectrogramCuda *cuda)
{
  return (SpecPlace){cuda ? cuda->device : SPEC_HOST, cuda, NULL};
}

gboolean
gpu_spectrogram_analyzer_invert (GpuSpectrogramAnalyzer *analyzer,
    const GpuSpectrogramInverse *inverse, const GpuSpectrogramCuda *cuda, GError **error)
{
  g_return_val_if_fail (analyzer && inverse, FALSE);
  return perform_inverse (analyzer, inverse, find_place (cuda), error);
}

gboolean
gpu_spectrogram_analyzer_get_inverse_workspace_size (GpuSpectrogramAnalyzer *analyzer,
    const GpuSpectrogramInverse *inverse, int device, gsize *size, GError **error)
{
  g_return_val_if_fail (analyzer && inverse && size, FALSE);
  return perform_inverse (analyzer, inverse, (SpecPlace){device, NULL, size}, error);
}

gboolean
gpu_spectrogram_analyzer_take_gradient (GpuSpectrogramAnalyzer *analyzer,
    const GpuSpectrogramLayout *layout, const GpuSpectrogramGradient *gradient,
    const GpuSpectrogramCuda *cuda, GError **error)
{
  g_return_val_if_fail (analyzer && layout && gradient, FALSE);
  return perform_gradient (analyzer, layout, gradient, find_place (cuda), error);
}

gboolean
gpu_spectrogram_analyzer_get_gradient_workspace_size (GpuSpectrogramAnalyzer *analyzer,
    const GpuSpectrogramLayout *layout, const GpuSpectrogramGradient *gradient, int device,
    gsize *size, GError **error)
{
  g_return_val_if_fail (analyzer && layout && gradient && size, FALSE);
  return perform_gradient (analyzer, layout, gradient, (SpecPlace){device, NULL, size}, error);
}
