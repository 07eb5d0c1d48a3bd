#include "engine/synthesis/tables.h"

/* The inverse gives 0 where the envelope is below this share of its peak. */
#define LEAST_ENVELOPE 1e-10

/* The sum of the squares of the windows at each phase of the hop, where no frame is missing. */
static gdouble *
new_envelope (const SpecPlan *plan, gdouble *peak)
{
  const SpecSettings *s = &plan->settings;
  const float *window = plan->frame->frame.window;
  gdouble *sums = g_new0 (gdouble, s->hop_size);
  *peak = 0;
  for (gint n = 0; n < s->window_size; n++) {
    sums[n % s->hop_size] += (gdouble) window[n] * window[n];
    *peak = MAX (*peak, sums[n % s->hop_size]);
  }
  return sums;
}

static gboolean
leaves_holes (const SpecPlan *plan)
{
  if (plan->settings.hop_size > plan->settings.window_size)
    return TRUE;
  gdouble peak;
  g_autofree gdouble *sums = new_envelope (plan, &peak);
  for (gint phase = 0; phase < plan->settings.hop_size; phase++)
    if (sums[phase] < LEAST_ENVELOPE * peak)
      return TRUE;
  return FALSE;
}

static gboolean
check_inverse (const SpecPlan *plan, GError **error)
{
  static const char *const losing[] = {"input", "remove-dc", "remove-trend", "preemphasis", NULL};
  const SpecSettings *s = &plan->settings;
  if (spec_output_has_pairs (s->output))
    return spec_refuse_settings (error,
        "output=%s has no inverse, since it keeps no channel's own phase. Use output=complex.",
        s->output == SPEC_OUTPUT_CROSS ? "cross" : "coherence");
  if (s->output != SPEC_OUTPUT_COMPLEX)
    return spec_refuse_settings (
        error, "The inverse needs each bin's phase, which only output=complex keeps.");
  if (!spec_settings_check_none_of (s, "The inverse", losing, "", error))
    return FALSE;
  if (plan->output.bins != spec_settings_count_bins (s))
    return spec_refuse_settings (error,
        "The inverse needs every bin, but {min-frequency}=%.10g and {max-frequency}=%.10g leave "
        "some out. Set both to 0.",
        s->min_frequency, s->max_frequency);
  if (!(fabs (s->input_gain) >= 1e-30 && fabs (s->input_gain) <= 1e30))
    return spec_refuse_settings (error,
        "The inverse cannot undo {input-gain}=%g in float32. Set it from 1e-30 to 1e30.",
        s->input_gain);
  return !leaves_holes (plan) ||
      spec_refuse_settings (error,
          "There is no inverse, since this window of {window-size}=%d at {hop-size}=%d gives some "
          "samples no weight. Lower {hop-size}; a quarter of the window is usual.",
          s->window_size, s->hop_size);
}

static gboolean
check_gradient (const SpecPlan *plan, GError **error)
{
  static const char *const others[] = {
      "input", "remove-trend", "average", "average-time", "output-format", NULL};
  if (plan->products)
    return spec_refuse_settings (error,
        "A gradient cannot be combined with output=cross or coherence. Take the products of "
        "output=complex with your framework's own operations.");
  if (plan->resampling)
    return spec_refuse_settings (error,
        "A gradient cannot be combined with resampling from " SPEC_RATE_FORMAT
        " Hz to rate=" SPEC_RATE_FORMAT ". Resample the samples "
        "first, or set rate=0.",
        plan->input.rate, plan->settings.rate);
  return spec_settings_check_none_of (&plan->settings, "A gradient", others, "", error);
}

gboolean
spec_task_check (SpecTask task, const SpecPlan *plan, GError **error)
{
  return task == SPEC_TASK_GRADIENT ? check_gradient (plan, error) : check_inverse (plan, error);
}

gint64
spec_plan_count_least_samples (const SpecPlan *plan, gint64 frames)
{
  return frames > 0 ? MAX (frames * plan->framing.hop - plan->framing.slack, 1) : 0;
}

GBytes *
spec_envelope_new_gains (const SpecPlan *plan, gdouble gain, SpecEnvelope *envelope)
{
  const gint hop = plan->settings.hop_size;
  const gdouble factor = 1 / (gain * plan->settings.fft_size);
  gdouble peak;
  g_autofree gdouble *sums = new_envelope (plan, &peak);
  envelope->factor = (float) factor;
  envelope->least = (float) (LEAST_ENVELOPE * peak);
  float *gains = g_new (float, hop);
  for (gint phase = 0; phase < hop; phase++)
    gains[phase] = (float) (factor / sums[phase]);
  return g_bytes_new_take (gains, hop * sizeof *gains);
}

/* A synthesis counts each inner bin twice, for its mirror, and the half makes up for that. */
GBytes *
spec_gradient_new_window (const SpecPlan *plan)
{
  const gint size = plan->settings.window_size;
  float *window = g_new (float, size);
  for (gint n = 0; n < size; n++)
    window[n] = (float) (plan->frame->frame.window[n] * spec_plan_decode_scale (plan) / 2);
  return g_bytes_new_take (window, size * sizeof *window);
}

/* The kernel's bins are twice the transform's, and the half makes up for that. */
GBytes *
spec_windows_new_by_bin (const SpecWindows *windows, GBytes *window, GBytes *gains)
{
  const guint bins = windows->size / 2 + 1;
  const float *weights = g_bytes_get_data (window, NULL);
  const float *of_phase = gains ? g_bytes_get_data (gains, NULL) : NULL;
  float *table = g_new0 (float, 2 * (gsize) bins);
  for (guint n = 0; n < windows->window_size; n++) {
    const guint place = windows->window_offset + n;
    const float weight = weights[n] * (of_phase ? of_phase[n % windows->hop] : 1) / 2;
    if (place < bins)
      table[place] = weight;
    if (windows->size - place < bins)
      table[bins + windows->size - place] = weight;
  }
  return g_bytes_new_take (table, sizeof *table * 2 * bins);
}

guint
spec_filterbank_transpose (const SpecStage *stage, GBytes **first_bands, GBytes **weights)
{
  const guint bins = stage->input.bins, bands = stage->output.bins;
  const SpecFilterbankStage *filterbank = &stage->filterbank;
  guint32 *firsts = g_new (guint32, bins);
  memset (firsts, 0xff, bins * sizeof *firsts);
  guint terms = 1;
  for (guint band = 0; band < bands; band++) {
    const SpecFilter filter = filterbank->filters[band];
    for (guint i = 0, bin = filter.first_bin; i < filter.count; i++, bin++) {
      if (filterbank->weights[filter.first_weight + i] == 0)
        continue;
      firsts[bin] = MIN (firsts[bin], band);
      terms = MAX (terms, band - firsts[bin] + 1);
    }
  }
  for (guint bin = 0; bin < bins; bin++)
    firsts[bin] = MIN (firsts[bin], bands - terms);

  float *table = g_new0 (float, (gsize) terms *bins);
  for (guint band = 0; band < bands; band++) {
    const SpecFilter filter = filterbank->filters[band];
    for (guint i = 0, bin = filter.first_bin; i < filter.count; i++, bin++) {
      const float weight = filterbank->weights[filter.first_weight + i];
      if (weight != 0)
        table[(gsize) (band - firsts[bin]) * bins + bin] = weight;
    }
  }
  *first_bands = g_bytes_new_take (firsts, bins * sizeof *firsts);
  *weights = g_bytes_new_take (table, sizeof *table * terms * bins);
  return terms;
}
