/* The stages of cross-spectra and coherence, whose rows are pairs of channels. */
#include "engine/plan/builder.h"

/* Lists the pairs that the user gets, in their order. Coherence needs each channel's own power too,
 * so the pairs (j, j) are listed with or after those. Returns how many there are in all. */
static guint
list_products (const SpecSettings *s, guint channels, SpecPair *pairs)
{
  guint count = spec_count_pairs (SPEC_OUTPUT_CROSS, s->reference_channel, channels);
  for (guint i = 0; i < count; i++)
    pairs[i] = spec_find_pair (SPEC_OUTPUT_CROSS, s->reference_channel, channels, i);
  if (s->output == SPEC_OUTPUT_COHERENCE && s->reference_channel >= 0)
    for (guint j = 0; j < channels; j++)
      if (j != (guint) s->reference_channel)
        pairs[count++] = (SpecPair){j, j};
  return count;
}

static void
append_products (SpecPlan *plan)
{
  const SpecSettings *s = &plan->settings;
  SpecShape products = plan->output;
  const gsize channels = products.channels;
  SpecPair *pairs = spec_plan_new_table (plan, channels * (channels + 1) / 2, sizeof *pairs);
  products.channels = list_products (s, channels, pairs);
  products.unit = SPEC_UNIT_POWER;

  const gboolean halves = plan->spectrum->spectrum.halves_edge_bins;
  const guint first_bin = products.axis.first_bin;
  SpecStage *stage = spec_plan_append (plan, SPEC_STAGE_PRODUCTS, products);
  stage->products = (SpecProductStage){pairs,
      {halves && first_bin == 0 ? 0 : G_MAXUINT,
          halves && s->fft_size % 2 == 0 ? s->fft_size / 2 - first_bin : G_MAXUINT}};
  plan->products = stage;
}

/* A complex row is a real one of twice as many numbers, so each filter becomes two, with a zero
 * between any two weights. The weights a, b on bins 3 and 4 become a, 0, b from number 6 for the
 * real parts, and the same from number 7 for the imaginary ones. */
static void
append_complex_filterbank (SpecPlan *plan, const SpecStage *real)
{
  const gsize bands = real->output.bins;
  SpecFilter *filters = spec_plan_new_table (plan, 2 * bands, sizeof *filters);
  const guint weight_count = 2 * real->filterbank.weight_count;
  float *weights = spec_plan_new_table (plan, weight_count, sizeof *weights);
  for (gsize i = 0; i < real->filterbank.weight_count; i++)
    weights[2 * i] = real->filterbank.weights[i];
  for (gsize i = 0; i < 2 * bands; i++) {
    const SpecFilter filter = real->filterbank.filters[i / 2];
    filters[i] =
        (SpecFilter){2 * filter.first_bin + i % 2, 2 * filter.count - 1, 2 * filter.first_weight};
  }

  SpecShape output = plan->output;
  output.bins = bands;
  output.axis = real->output.axis;
  spec_plan_append (plan, SPEC_STAGE_FILTERBANK, output)->filterbank =
      (SpecFilterbankStage){filters, weights, weight_count};
}

static void
append_coherence (SpecPlan *plan)
{
  const SpecSettings *s = &plan->settings;
  const SpecStage *products = plan->products;
  const SpecPair *pairs = products->products.pairs;
  guint own_rows[SPEC_MAX_CHANNELS];
  for (guint row = 0; row < products->output.channels; row++)
    if (pairs[row].first == pairs[row].second)
      own_rows[pairs[row].first] = row;

  SpecShape output = plan->output;
  output.type = SPEC_TYPE_FLOAT32;
  output.channels = spec_settings_count_rows (s, products->input.channels);
  SpecCoherenceRows *rows = spec_plan_new_table (plan, output.channels, sizeof *rows);
  for (guint row = 0, count = 0; count < output.channels; row++)
    if (s->reference_channel >= 0 || pairs[row].first != pairs[row].second)
      rows[count++] =
          (SpecCoherenceRows){row, own_rows[pairs[row].first], own_rows[pairs[row].second]};
  spec_plan_append (plan, SPEC_STAGE_COHERENCE, output)->coherence.rows = rows;
}

static gboolean
check_channels (const SpecSettings *s, guint channels, GError **error)
{
  if (s->reference_channel >= (gint) channels)
    return spec_refuse_settings (error,
        "{reference-channel}=%d, but the input has channels=%u, which count from 0.",
        s->reference_channel, channels);
  return s->output != SPEC_OUTPUT_COHERENCE || channels > 1 ||
      spec_refuse_settings (
          error, "output=coherence compares channels with each other, but the input has only one.");
}

gboolean
spec_plan_refuse_pairs (const SpecPlan *plan, guint64 limit, guint64 needed, GError **error)
{
  const SpecStage *products = plan->products;
  g_autofree char *fewer_pairs = plan->settings.reference_channel < 0
      ? spec_message ("Set {reference-channel} to compare one channel with the others, or keep")
      : g_strdup ("Keep");
  return spec_refuse_settings (error,
      "{memory-limit}=%" G_GUINT64_FORMAT " is too small for a frame of %u pairs of channels with "
      "%u bins each; it needs {memory-limit}=%" G_GUINT64_FORMAT ". %s fewer bins with "
      "{min-frequency} and {max-frequency}, or with a lower {fft-size}.",
      limit, plan->output.channels, products->output.bins, needed, fewer_pairs);
}

/* The stages after the spectrum were built as for power, and are now built again for pairs. The
 * average goes first, since a back end adds up products as it makes them. It is a mean, so the
 * filterbank gives the same after it as before it, and has far fewer rows to do. */
gboolean
spec_plan_turn_to_pairs (SpecPlan *plan, GError **error)
{
  if (!spec_output_has_pairs (plan->settings.output))
    return TRUE;
  if (!check_channels (&plan->settings, plan->output.channels, error))
    return FALSE;
  const SpecStage *leading = spec_plan_leading_filterbank (plan);
  const SpecStage filterbank = leading ? *leading : (SpecStage){0};
  const SpecAverageStage average = plan->average ? plan->average->average : (SpecAverageStage){0};

  plan->stage_count = plan->spectrum + 1 - plan->stages;
  SpecStage *spectrum = &plan->stages[plan->stage_count - 1];
  spectrum->spectrum.output = SPEC_OUTPUT_COMPLEX;
  spectrum->output.type = SPEC_TYPE_COMPLEX64;
  spectrum->output.unit = SPEC_UNIT_AMPLITUDE;
  plan->output = spectrum->output;

  append_products (plan);
  if (plan->average) {
    SpecStage *stage = spec_plan_append (plan, SPEC_STAGE_AVERAGE, plan->output);
    stage->average = average;
    plan->average = stage;
  }
  if (leading)
    append_complex_filterbank (plan, &filterbank);
  if (plan->settings.output == SPEC_OUTPUT_COHERENCE)
    append_coherence (plan);
  return TRUE;
}
