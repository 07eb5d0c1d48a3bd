/* Makes analyzers, and answers questions about them. */
#include "api/analyzer.h"

#include <math.h>

#include "api/clips.h"
#include "api/runner.h"
#include "config.h"

G_STATIC_ASSERT (GPU_SPECTROGRAM_ERROR_GPU_FAILED == (int) SPEC_ERROR_GPU_FAILED);
G_STATIC_ASSERT (GPU_SPECTROGRAM_SAMPLE_FLOAT64 == (int) SPEC_FORMAT_F64);
G_STATIC_ASSERT (GPU_SPECTROGRAM_VALUE_FLOAT16 == (int) SPEC_TYPE_FLOAT16);

const char *
gpu_spectrogram_get_version (void)
{
  return VERSION;
}

GQuark
gpu_spectrogram_error_quark (void)
{
  return SPEC_ERROR;
}

static guint
count_components (const SpecSettings *settings)
{
  return settings->input == SPEC_INPUT_IQ ? 2 : 1;
}

static SpecPlan *
make_plan (const GpuSpectrogramSettings *settings, SpecInput input, GError **error)
{
  SpecSettings resolved;
  spec_choices_resolve (settings, &resolved);
  input.big_endian = G_BYTE_ORDER == G_BIG_ENDIAN;
  return spec_plan_new (&resolved, &input, error);
}

SpecPlan *
spec_analyzer_make_plan (const GpuSpectrogramAnalyzer *self, SpecInput input, GError **error)
{
  input.rate = self->plan->input.rate;
  return make_plan (&self->choices, input, error);
}

static char *
collect_warnings (const SpecClipFormat *format, const SpecPlan *plan)
{
  const char *meant = spec_normalize_find_other_log (format->normalize, plan->settings.log);
  if (!meant)
    return g_strdup (plan->warning);
  return spec_message ("%s%s{clip.normalize}=%s is meant for spectra made with log=%s.",
      plan->warning ? plan->warning : "", plan->warning ? " " : "",
      spec_normalize_name (format->normalize), meant);
}

GpuSpectrogramAnalyzer *
gpu_spectrogram_analyzer_new (
    const GpuSpectrogramSettings *settings, guint sample_rate, GError **error)
{
  g_return_val_if_fail (settings, NULL);
  SpecAllSettings resolved;
  spec_choices_resolve_all (settings, &resolved);
  const SpecInput input = {.format = SPEC_FORMAT_F32,
      .channels = count_components (&resolved.analysis),
      .rate = sample_rate};
  g_autoptr (SpecPlan) plan = make_plan (settings, input, error);
  if (!plan || !spec_clip_format_check (&resolved.clip, &plan->output, error))
    return NULL;

  GpuSpectrogramAnalyzer *self = g_new0 (GpuSpectrogramAnalyzer, 1);
  spec_choices_copy (&self->choices, settings);
  spec_choices_resolve_all (&self->choices, &self->settings);
  self->warning = collect_warnings (&resolved.clip, plan);
  self->plan = g_steal_pointer (&plan);
  return self;
}

void
gpu_spectrogram_analyzer_free (GpuSpectrogramAnalyzer *self)
{
  if (!self)
    return;
  g_slist_free_full (self->idle, (GDestroyNotify) spec_runner_free);
  spec_plan_unref (self->plan);
  g_free (self->warning);
  g_free (self->fall_back);
  spec_choices_clear (&self->choices);
  g_free (self);
}

const char *
gpu_spectrogram_analyzer_get_warning (const GpuSpectrogramAnalyzer *self)
{
  return self->warning;
}

double
gpu_spectrogram_analyzer_get_frequency (const GpuSpectrogramAnalyzer *self, guint bin)
{
  const SpecShape output = spec_clip_output_shape (&self->settings.clip, &self->plan->output);
  const SpecShape *shape = &output;
  const gboolean has_frequency =
      bin < shape->bins && (shape->axis.kind == SPEC_AXIS_LINEAR || shape->axis.bands);
  return has_frequency ? spec_axis_get_band (&shape->axis, bin).centre : NAN;
}

const char *
gpu_spectrogram_analyzer_get_backend (const GpuSpectrogramAnalyzer *self)
{
  return self->backend;
}

const char *
gpu_spectrogram_analyzer_get_fall_back (const GpuSpectrogramAnalyzer *self)
{
  return self->fall_back;
}

void
gpu_spectrogram_analyzer_get_shape (
    const GpuSpectrogramAnalyzer *self, guint channels, gint64 length, GpuSpectrogramShape *shape)
{
  const SpecPlan *plan = self->plan;
  SpecShape frame = plan->output;
  if (plan->settings.channel_mode != SPEC_CHANNELS_MIX)
    frame.channels = channels / count_components (&plan->settings);
  *shape = spec_describe_output (
      &self->settings.clip, &frame, spec_plan_count_output_frames (plan, MAX (length, 0)));
}
