/* Checks settings against an input, and builds the list of stages. */
#include "engine/base/arithmetic.h"
#include "engine/plan/builder.h"
#include "engine/plan/intervals.h"
#include "engine/plan/window.h"

/* In Hz. Over this range, even the most bands at the highest rate still have distinct edges. */
#define NARROWEST_MEL_RANGE 0.01

/* The order of the analysis. */
static const SpecStageBuilder builders[] = {
    spec_plan_add_decode,
    spec_plan_add_resample,
    spec_plan_add_frame,
    spec_plan_add_spectrum,
    spec_plan_add_mel,
    spec_plan_add_bands,
    spec_plan_add_matrix,
    spec_plan_add_bin_gains,
    spec_plan_add_average,
    spec_plan_add_interval_average,
    spec_plan_add_log,
    spec_plan_add_dct,
    spec_plan_add_float16,
};

static gboolean
check_input (const SpecSettings *s, const SpecInput *input, GError **error)
{
  if (input->channels < 1 || input->channels > SPEC_MAX_CHANNELS)
    return spec_refuse_settings (error,
        "The input has channels=%u. From 1 to %d channels can be analysed.", input->channels,
        SPEC_MAX_CHANNELS);
  if (s->input == SPEC_INPUT_IQ && input->channels % 2 != 0)
    return spec_refuse_settings (error,
        "input=iq takes channels in pairs of I and Q, but the input has channels=%u. Set "
        "input=real, or give it an even number.",
        input->channels);
  if (input->rate < 1 || input->rate > G_MAXINT)
    return spec_refuse_settings (
        error, "The input has rate=%u. Its rate must be from 1 to %d Hz.", input->rate, G_MAXINT);
  return TRUE;
}

static gboolean
check_frequencies (const SpecSettings *s, GError **error)
{
  const gdouble nyquist = s->rate / 2.0;
  const gboolean bad_maximum = s->max_frequency > nyquist;
  if (s->input == SPEC_INPUT_IQ && MAX (fabs (s->min_frequency), fabs (s->max_frequency)) > nyquist)
    return spec_refuse_settings (error,
        "min-frequency=%.10g and max-frequency=%.10g reach past half the rate of %d Hz. With "
        "input=iq they count from center-frequency, so set them from %.10g to %.10g.",
        s->min_frequency, s->max_frequency, s->rate, -nyquist, nyquist);
  if (bad_maximum || s->min_frequency > nyquist)
    return spec_refuse_settings (error,
        "%s=%.10g is above half the rate of %d Hz. Set it to at most %.10g, or to 0.",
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
fill_in_frequency_range (SpecSettings *s)
{
  if (s->max_frequency != 0 || s->min_frequency < 0)
    return;
  s->max_frequency = s->rate / 2.0;
  if (s->input == SPEC_INPUT_IQ && s->min_frequency == 0)
    s->min_frequency = -s->max_frequency;
}

void
spec_plan_warn (SpecPlan *plan, const char *format, ...)
{
  va_list arguments;
  va_start (arguments, format);
  g_autofree char *text = g_strdup_vprintf (format, arguments);
  va_end (arguments);
  g_autofree char *before = plan->warning;
  plan->warning = before ? g_strjoin (" ", before, text, NULL) : g_steal_pointer (&text);
}

SpecPlan *
spec_plan_new (const SpecSettings *settings, const SpecInput *input, GError **error)
{
  g_return_val_if_fail (settings->window_size != 0 && settings->hop_size != 0, NULL);
  if (!spec_settings_check (settings, error) || !check_input (settings, input, error))
    return NULL;

  g_autoptr (SpecPlan) plan = g_atomic_rc_box_new0 (SpecPlan);
  plan->tables = g_ptr_array_new_with_free_func (g_free);
  plan->input = plan->frame_input = *input;
  spec_settings_copy (&plan->settings, settings);
  if (settings->rate == 0)
    plan->settings.rate = (gint) input->rate;
  fill_in_frequency_range (&plan->settings);
  if (!check_frequencies (&plan->settings, error))
    return NULL;

  for (guint i = 0; i < G_N_ELEMENTS (builders); i++)
    if (!builders[i](plan, error))
      return NULL;
  return g_steal_pointer (&plan);
}

gboolean
spec_plan_check_settings (const SpecSettings *settings, GError **error)
{
  if (settings->rate == 0)
    return spec_settings_check (settings, error) && spec_window_check (settings, error);

  /* No input allows more than one signal of floats does. */
  const SpecInput input = {.format = SPEC_FORMAT_F32,
      .channels = settings->input == SPEC_INPUT_IQ ? 2 : 1,
      .rate = settings->rate};
  g_autoptr (SpecPlan) plan = spec_plan_new (settings, &input, error);
  return plan != NULL;
}

SpecPlan *
spec_plan_ref (SpecPlan *plan)
{
  return g_atomic_rc_box_acquire (plan);
}

static void
clear_plan (gpointer data)
{
  SpecPlan *plan = data;
  spec_settings_clear (&plan->settings);
  g_ptr_array_unref (plan->tables);
  g_free (plan->warning);
}

void
spec_plan_unref (SpecPlan *plan)
{
  g_atomic_rc_box_release_full (plan, clear_plan);
}

void
spec_plan_get_frequency_range (const SpecPlan *plan, gdouble *first, gdouble *last)
{
  const SpecStage *stage = spec_plan_stages_end (plan) - 1;
  while (stage->output.axis.kind == SPEC_AXIS_CEPSTRAL ||
      stage->output.axis.kind == SPEC_AXIS_FILTERBANK)
    stage--;
  const SpecShape *shape = &stage->output;
  const SpecBand lowest = spec_axis_get_band (&shape->axis, 0);
  const SpecBand highest = spec_axis_get_band (&shape->axis, shape->bins - 1);
  const gboolean is_mel = shape->axis.kind == SPEC_AXIS_MEL;
  *first = is_mel ? lowest.lower_edge : lowest.centre;
  *last = is_mel ? highest.upper_edge : highest.centre;
}

guint
spec_plan_widest_row (const SpecPlan *plan, const SpecStage *first)
{
  guint widest = 0;
  for (const SpecStage *stage = first; stage < spec_plan_stages_end (plan); stage++)
    widest = MAX (widest, spec_shape_values (&stage->output));
  return widest;
}

gint64
spec_plan_run_samples (const SpecPlan *plan, gint64 input_samples)
{
  return plan->resampling ? spec_resampling_count_outputs (plan->resampling, input_samples)
                          : input_samples;
}

gint64
spec_plan_run_length (const SpecPlan *plan, gint64 input_samples)
{
  return (gint64) spec_round_up (
      spec_plan_run_samples (plan, input_samples), MAX (plan->settings.pad_to_multiple, 1));
}

gint64
spec_plan_count_frames (const SpecPlan *plan, gint64 input_samples)
{
  const SpecSettings *s = &plan->settings;
  const gint64 length = spec_plan_run_length (plan, input_samples);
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

gint64
spec_plan_count_output_frames (const SpecPlan *plan, gint64 input_samples)
{
  const gint64 frames = spec_plan_count_frames (plan, input_samples);
  if (plan->settings.average_time != 0)
    return spec_intervals_count_rows (plan, frames);
  const gint average = plan->settings.average;
  return average == 0 ? MIN (frames, 1) : (gint64) spec_divide_up (frames, average);
}
