/* Checks settings against an input, and works out the framing and the output's shape. */
#include <math.h>

#include "engine/plan/plan-parts.h"

/* In bins: a limit typed with ten digits of a bin's frequency still includes that bin. */
#define CROP_SLACK 1e-6

/* In Hz: keeps the edges of the most bands apart at the highest rate. */
#define NARROWEST_MEL_RANGE 0.01

static gboolean
check_input (const SpecSettings *s, const SpecInput *input, GError **error)
{
  if (input->channels < 1 || input->channels > SPEC_MAX_CHANNELS)
    return spec_refuse_settings (error,
        "The input has channels=%u. From 1 to %d channels can be analysed.", input->channels,
        SPEC_MAX_CHANNELS);
  if (input->rate < 1 || input->rate > G_MAXINT)
    return spec_refuse_settings (
        error, "The input has rate=%u. Its rate must be from 1 to %d Hz.", input->rate, G_MAXINT);
  if (s->rate != 0 && (guint) s->rate != input->rate)
    return spec_refuse_settings (error,
        "rate=%d is required, but the input is at %u Hz. Put \"audioconvert ! "
        "audio/x-raw,format=F32LE ! audioresample\" before gpuspectrogram, or set rate=0%s to "
        "analyse the input as it is.",
        s->rate, input->rate, s->preset == SPEC_PRESET_NONE ? "" : ", which wins over the preset,");
  return TRUE;
}

static gboolean
check_frequencies (const SpecSettings *s, GError **error)
{
  const gdouble nyquist = s->rate / 2.0;
  const gboolean bad_maximum = s->max_frequency > nyquist;
  if (bad_maximum || s->min_frequency > nyquist)
    return spec_refuse_settings (error,
        "%s=%.10g is above half the input's rate of %d Hz. Set it to at most %.10g, or to 0.",
        bad_maximum ? "max-frequency" : "min-frequency",
        bad_maximum ? s->max_frequency : s->min_frequency, s->rate, nyquist);
  if (s->mel_bands && s->max_frequency - s->min_frequency < NARROWEST_MEL_RANGE)
    return spec_refuse_settings (error,
        "min-frequency=%.10g and max-frequency=%.10g leave no room for mel-bands=%d. Set them at "
        "least %g Hz apart.",
        s->min_frequency, s->max_frequency, s->mel_bands, NARROWEST_MEL_RANGE);
  return TRUE;
}

static void
build_framing (SpecPlan *plan)
{
  const SpecSettings *s = &plan->settings;
  const gint span = s->window_align == SPEC_ALIGN_CENTER ? s->fft_size : s->window_size;
  plan->span = span;
  plan->window_offset = (span - s->window_size) / 2;
  if (s->padding != SPEC_PADDING_NONE)
    plan->first_frame_start = (s->padding == SPEC_PADDING_KALDI ? s->hop_size / 2 : 0) - span / 2;
  plan->center_offset = plan->first_frame_start + plan->window_offset + s->window_size / 2;
}

static gboolean
build_crop (SpecPlan *plan, GError **error)
{
  const SpecSettings *s = &plan->settings;
  const gdouble spacing = spec_plan_bin_frequency (plan, 1);
  const guint first = (guint) ceil (s->min_frequency / spacing - CROP_SLACK);
  const guint last = (guint) floor (s->max_frequency / spacing + CROP_SLACK);
  if (first > last)
    return spec_refuse_settings (error,
        "No bin lies between min-frequency=%.10g and max-frequency=%.10g: with fft-size=%d, bins "
        "are %g Hz apart. Set min-frequency to %.0f or less, or raise fft-size.",
        s->min_frequency, s->max_frequency, s->fft_size, spacing,
        floor (spec_plan_bin_frequency (plan, last)));

  plan->first_bin = first;
  plan->kept_bins = last - first + 1;
  return TRUE;
}

static void
build_shape (SpecPlan *plan)
{
  const SpecSettings *s = &plan->settings;
  const guint floats_per_bin = s->output == SPEC_OUTPUT_COMPLEX ? 2 : 1;
  const guint linear_bins = s->mel_bands ? (guint) s->mel_bands : plan->kept_bins;
  plan->output_bins = s->mfcc ? (guint) s->mfcc : linear_bins;
  plan->linear_values = linear_bins * floats_per_bin;
  plan->output_values = plan->output_bins * floats_per_bin;

  const guint last_bin = plan->first_bin + plan->kept_bins - 1;
  plan->first_frequency =
      s->mel_bands ? s->min_frequency : spec_plan_bin_frequency (plan, plan->first_bin);
  plan->last_frequency = s->mel_bands ? s->max_frequency : spec_plan_bin_frequency (plan, last_bin);
}

SpecPlan *
spec_plan_new (const SpecSettings *settings, const SpecInput *input, GError **error)
{
  g_return_val_if_fail (settings->window_size != 0 && settings->hop_size != 0, NULL);
  if (!spec_settings_check (settings, error) || !check_input (settings, input, error))
    return NULL;

  g_autoptr (SpecPlan) plan = g_atomic_rc_box_new0 (SpecPlan);
  plan->settings = *settings;
  plan->settings.rate = (gint) input->rate;
  if (settings->max_frequency == 0)
    plan->settings.max_frequency = input->rate / 2.0;
  plan->input = *input;
  plan->output_channels = settings->channel_mode == SPEC_CHANNELS_MIX ? 1 : input->channels;

  if (!check_frequencies (&plan->settings, error) ||
      (!settings->mel_bands && !build_crop (plan, error)) || !spec_plan_build_window (plan, error))
    return NULL;
  if (settings->mel_bands)
    spec_plan_build_mel (plan);
  spec_plan_build_finish (plan);
  build_framing (plan);
  build_shape (plan);
  return g_steal_pointer (&plan);
}

SpecPlan *
spec_plan_ref (SpecPlan *plan)
{
  return g_atomic_rc_box_acquire (plan);
}

static void
free_tables (gpointer data)
{
  SpecPlan *plan = data;
  g_free (plan->window);
  g_free (plan->mel_bands);
  g_free (plan->mel_weights);
  g_free (plan->dct);
  g_free (plan->warning);
}

void
spec_plan_unref (SpecPlan *plan)
{
  g_atomic_rc_box_release_full (plan, free_tables);
}

gint64
spec_plan_run_length (const SpecPlan *plan, gint64 run_samples)
{
  const gint64 multiple = MAX (plan->settings.pad_to_multiple, 1);
  return (run_samples + multiple - 1) / multiple * multiple;
}

gint64
spec_plan_count_frames (const SpecPlan *plan, gint64 run_samples)
{
  const SpecSettings *s = &plan->settings;
  const gint64 length = spec_plan_run_length (plan, run_samples);
  if (length == 0)
    return 0;

  gint64 frames;
  if (s->padding == SPEC_PADDING_KALDI) {
    frames = (length + s->hop_size / 2) / s->hop_size;
  } else {
    const gint64 spare = length - 2 * plan->first_frame_start - plan->span;
    frames = spare < 0 ? 0 : 1 + spare / s->hop_size;
  }
  return s->drop_last_frame ? MAX (frames - 1, 0) : frames;
}
