/* Makes analyzers, and answers questions about them. */
#include "api/analyzer.h"

#include <math.h>

#include "config.h"
#include "engine/clip/cutter.h"
#include "engine/cpu/cpu.h"

G_STATIC_ASSERT (GPU_SPECTROGRAM_ERROR_GPU_FAILED == (int) SPEC_ERROR_GPU_FAILED);
G_STATIC_ASSERT (GPU_SPECTROGRAM_ERROR_STOPPED == (int) SPEC_ERROR_STOPPED);
G_STATIC_ASSERT (GPU_SPECTROGRAM_SAMPLE_FLOAT16 == (int) SPEC_FORMAT_F16);
G_STATIC_ASSERT (GPU_SPECTROGRAM_SAMPLE_UINT16 == (int) SPEC_FORMAT_U16);
G_STATIC_ASSERT (GPU_SPECTROGRAM_HOST == SPEC_HOST);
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
collect_warnings (const SpecPlan *plan, const SpecClipFormat *clip)
{
  g_autofree char *of_clip = spec_clip_format_dup_warning (clip, plan->settings.log);
  return plan->warning ? g_strjoin (" ", plan->warning, of_clip, NULL) : g_steal_pointer (&of_clip);
}

const SpecClipFormat *
spec_analyzer_get_clips (const GpuSpectrogramAnalyzer *self)
{
  const SpecClipFormat *clip = &self->settings.clip;
  const gboolean changes_frames = clip->frames || clip->mfcc ||
      clip->normalize != SPEC_NORMALIZE_NONE || clip->layout != SPEC_LAYOUT_FRAMES_BINS;
  return changes_frames ? clip : NULL;
}

GpuSpectrogramShape
spec_describe_rows (const SpecClipFormat *clip, const SpecShape *frame, gint64 clips, gint64 frames)
{
  const SpecShape output = clip ? spec_clip_output_shape (clip, frame) : *frame;
  GpuSpectrogramShape shape = {.type = (GpuSpectrogramValueType) output.type,
      .clips = clips,
      .frames = frames,
      .channels = output.channels,
      .bins = output.bins,
      .bytes = clips * frames * spec_shape_frame_bytes (&output)};
  if (clip)
    shape.order = clip->layout == SPEC_LAYOUT_FRAMES_BINS ? GPU_SPECTROGRAM_ORDER_CLIPS
                                                          : GPU_SPECTROGRAM_ORDER_CLIPS_BINS_FRAMES;
  return shape;
}

void
gpu_spectrogram_analyzer_set_goes_on (
    GpuSpectrogramAnalyzer *self, gboolean (*goes_on) (void *data), void *data)
{
  g_return_if_fail (self);
  self->goes_on = goes_on;
  self->goes_on_data = data;
}

GpuSpectrogramAnalyzer *
gpu_spectrogram_analyzer_new (
    const GpuSpectrogramSettings *settings, guint sample_rate, GError **error)
{
  return gpu_spectrogram_analyzer_new_at_rate (settings, sample_rate, error);
}

GpuSpectrogramAnalyzer *
gpu_spectrogram_analyzer_new_at_rate (
    const GpuSpectrogramSettings *settings, double sample_rate, GError **error)
{
  g_return_val_if_fail (settings, NULL);
  SpecAllSettings resolved;
  spec_choices_resolve_all (settings, &resolved);
  /* F64 allows every gain. A call with other samples makes a plan of its own. */
  const SpecInput input = {.format = SPEC_FORMAT_F64,
      .channels = spec_settings_count_least_channels (&resolved.analysis),
      .rate = sample_rate};
  g_autoptr (SpecPlan) plan = make_plan (settings, input, error);
  if (!plan || !spec_clip_format_check (&resolved.clip, &plan->output, error))
    return NULL;

  GpuSpectrogramAnalyzer *self = g_new0 (GpuSpectrogramAnalyzer, 1);
  spec_choices_copy (&self->choices, settings);
  spec_choices_resolve_all (&self->choices, &self->settings);
  self->warning = collect_warnings (plan, &resolved.clip);
  self->frame_seconds = spec_cpu_estimate_frame_seconds (plan);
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
  g_return_val_if_fail (self, NULL);
  return self->warning;
}

double
gpu_spectrogram_analyzer_get_frequency (const GpuSpectrogramAnalyzer *self, guint bin)
{
  g_return_val_if_fail (self, NAN);
  const SpecShape output = spec_clip_output_shape (&self->settings.clip, &self->plan->output);
  const SpecShape *shape = &output;
  const gboolean has_frequency =
      bin < shape->bins && (shape->axis.kind == SPEC_AXIS_LINEAR || shape->axis.bands);
  return has_frequency ? spec_axis_get_band (&shape->axis, bin).centre : NAN;
}

double
gpu_spectrogram_analyzer_get_time (const GpuSpectrogramAnalyzer *self, gint64 frame)
{
  g_return_val_if_fail (self, NAN);
  const SpecSettings *s = &self->plan->settings;
  if (s->average_time)
    return ((double) frame + 0.5) * (double) s->average_time / SPEC_SECOND;
  const double hops = (double) frame * s->average + (s->average - 1) / 2.0;
  const double centre = hops * s->hop_size + (double) self->plan->center_offset;
  return s->average ? spec_fraction_to_seconds (self->plan->framing.rate, centre) : NAN;
}

void
gpu_spectrogram_analyzer_get_resampling_ratio (
    const GpuSpectrogramAnalyzer *self, guint *up, guint *down)
{
  g_return_if_fail (self && up && down);
  *up = self->plan->framing.up;
  *down = self->plan->framing.down;
}

const char *
gpu_spectrogram_analyzer_get_backend (const GpuSpectrogramAnalyzer *self)
{
  g_return_val_if_fail (self, NULL);
  return self->backend;
}

const char *
gpu_spectrogram_analyzer_get_fall_back (const GpuSpectrogramAnalyzer *self)
{
  g_return_val_if_fail (self, NULL);
  return self->fall_back;
}

void
gpu_spectrogram_analyzer_get_shape (
    const GpuSpectrogramAnalyzer *self, guint channels, gint64 length, GpuSpectrogramShape *shape)
{
  g_return_if_fail (self && shape);
  const SpecPlan *plan = self->plan;
  SpecShape frame = plan->output;
  frame.channels =
      spec_settings_count_rows (&plan->settings, channels / spec_plan_components (plan));
  const SpecClipFormat *clip = spec_analyzer_get_clips (self);
  const gint64 frames = spec_plan_count_output_frames (plan, MAX (length, 0));
  *shape = clip && clip->frames
      ? spec_describe_rows (clip, &frame, spec_count_clips (clip, frames), clip->frames)
      : spec_describe_rows (clip, &frame, 1, frames);
  shape->signal_frames = frames;
}

gint64
gpu_spectrogram_analyzer_count_audio_frames (const GpuSpectrogramAnalyzer *self, gint64 length)
{
  g_return_val_if_fail (self, 0);
  return spec_plan_count_audio_frames (self->plan, MAX (length, 0));
}
