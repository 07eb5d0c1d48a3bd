/* The stages that every plan starts with, from stored samples to a spectrum. */
#include <math.h>

#include "engine/plan/builder.h"
#include "engine/plan/window.h"

/* In bins. With it, a limit typed with ten digits of a bin's frequency still includes that bin. */
#define CROP_SLACK 1e-6

gboolean
spec_plan_add_decode (SpecPlan *plan, GError **error)
{
  plan->output = (SpecShape){.channels = plan->input.channels, .bins = 1};
  SpecShape decoded = plan->output;
  if (plan->settings.channel_mode == SPEC_CHANNELS_MIX)
    decoded.channels = spec_plan_components (plan);
  spec_plan_append (plan, SPEC_STAGE_DECODE, decoded);
  return TRUE;
}

gboolean
spec_plan_add_resample (SpecPlan *plan, GError **error)
{
  const SpecSettings *s = &plan->settings;
  const guint from = plan->input.rate, to = s->rate;
  if (from == to)
    return TRUE;
  if (s->resampler == SPEC_RESAMPLER_NONE)
    return spec_refuse_settings (error,
        "rate=%u is required, but the input is at %u Hz and resampler=none. Choose a resampler, or "
        "set rate=0%s to analyse the input as it is.",
        to, from, s->preset == SPEC_PRESET_NONE ? "" : ", which wins over the preset,");
  if (MAX (from, to) > (guint64) MIN (from, to) * SPEC_MAX_RESAMPLING_RATIO)
    return spec_refuse_settings (error,
        "The input at %u Hz cannot be resampled to rate=%u: the two may differ by a factor of at "
        "most %d.",
        from, to, SPEC_MAX_RESAMPLING_RATIO);

  SpecStage *stage = spec_plan_append (plan, SPEC_STAGE_RESAMPLE, plan->output);
  stage->resampling = spec_resampling_design (s->resampler, from, to);
  plan->resampling = &stage->resampling;
  plan->frame_input = (SpecInput){.format = SPEC_FORMAT_F32,
      .big_endian = G_BYTE_ORDER == G_BIG_ENDIAN,
      .planar = TRUE,
      .channels = stage->output.channels,
      .rate = to};
  return TRUE;
}

static void
place_frames (SpecPlan *plan)
{
  const SpecSettings *s = &plan->settings;
  const gint span = s->window_align == SPEC_ALIGN_CENTER ? s->fft_size : s->window_size;
  plan->span = span;
  plan->window_offset = (span - s->window_size) / 2;
  if (s->padding == SPEC_PADDING_VOCODER)
    plan->first_frame_start = -(MAX (span - s->hop_size, 0) / 2);
  else if (s->padding != SPEC_PADDING_NONE)
    plan->first_frame_start = (s->padding == SPEC_PADDING_KALDI ? s->hop_size / 2 : 0) - span / 2;
  plan->center_offset = plan->first_frame_start + plan->window_offset + s->window_size / 2;
}

gboolean
spec_plan_add_frame (SpecPlan *plan, GError **error)
{
  const SpecSettings *s = &plan->settings;
  float *window = spec_plan_new_table (plan, s->window_size, sizeof *window);
  if (!spec_window_fill (plan, window, error))
    return FALSE;
  place_frames (plan);

  SpecShape frames = plan->output;
  frames.type = s->input == SPEC_INPUT_IQ ? SPEC_TYPE_COMPLEX64 : SPEC_TYPE_FLOAT32;
  frames.channels /= spec_plan_components (plan);
  frames.bins = s->fft_size;
  const gboolean filters_stream = s->preemphasis_mode == SPEC_PREEMPHASIS_STREAM;
  SpecStage *stage = spec_plan_append (plan, SPEC_STAGE_FRAME, frames);
  stage->frame = (SpecFrameStage){
      .stream_preemphasis = filters_stream ? s->preemphasis : 0,
      .removes_dc = s->remove_dc,
      .frame_preemphasis = filters_stream ? 0 : s->preemphasis,
      .window = window,
  };
  plan->frame = stage;
  return TRUE;
}

/* Keeps the bins from min-frequency to max-frequency. */
static gboolean
crop (SpecShape *spectrum, const SpecSettings *s, GError **error)
{
  const gdouble spacing = spec_axis_bin_width (&spectrum->axis);
  const gint highest = spectrum->axis.first_bin + (gint) spectrum->bins - 1;
  const gint first = (gint) ceil (s->min_frequency / spacing - CROP_SLACK);
  const gint last = MIN ((gint) floor (s->max_frequency / spacing + CROP_SLACK), highest);
  if (first > last)
    return spec_refuse_settings (error,
        "No bin lies between min-frequency=%.10g and max-frequency=%.10g: with fft-size=%d, bins "
        "are %g Hz apart. Set min-frequency to %.0f or less, or raise fft-size.",
        s->min_frequency, s->max_frequency, s->fft_size, spacing,
        floor ((gdouble) last * s->rate / s->fft_size));

  spectrum->axis.first_bin = first;
  spectrum->bins = last - first + 1;
  return TRUE;
}

gboolean
spec_plan_add_spectrum (SpecPlan *plan, GError **error)
{
  const SpecSettings *s = &plan->settings;
  SpecShape spectrum = {
      .type = s->output == SPEC_OUTPUT_COMPLEX ? SPEC_TYPE_COMPLEX64 : SPEC_TYPE_FLOAT32,
      .unit = s->output == SPEC_OUTPUT_POWER ? SPEC_UNIT_POWER : SPEC_UNIT_AMPLITUDE,
      .channels = plan->output.channels,
      .bins = spec_settings_count_bins (s),
      .axis = {SPEC_AXIS_LINEAR, .rate = s->rate, .fft_size = s->fft_size},
  };
  if (s->input == SPEC_INPUT_IQ) {
    spectrum.axis.center_frequency = s->center_frequency;
    spectrum.axis.first_bin = -(s->fft_size / 2);
  } else if (s->center_frequency != 0) {
    spec_plan_warn (
        plan, "center-frequency has no effect with input=real. Set input=iq, or leave it out.");
  }
  /* With bands of either kind, the frequency range chooses those instead. */
  if (!s->mel_bands && s->bands == SPEC_BANDS_NONE && !crop (&spectrum, s, error))
    return FALSE;

  SpecStage *stage = spec_plan_append (plan, SPEC_STAGE_SPECTRUM, spectrum);
  stage->spectrum = (SpecSpectrumStage){
      s->output, s->scaling != SPEC_SCALING_NONE && s->input == SPEC_INPUT_REAL};
  plan->spectrum = stage;
  return TRUE;
}
