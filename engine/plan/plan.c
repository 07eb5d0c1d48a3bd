/* Checks settings against an input, and builds the list of stages. */
#include <math.h>

#include "engine/base/arithmetic.h"
#include "engine/plan/builder.h"
#include "engine/plan/description.h"
#include "engine/plan/stage.h"

/* The stages that every plan starts with, from stored samples to a spectrum. */

/* In bins. With it, a limit typed with ten digits of a bin's frequency still includes that bin. */
#define CROP_SLACK 1e-6

static gboolean
add_decode (SpecPlan *plan, GError **error)
{
  plan->output = (SpecShape){.channels = plan->input.channels, .bins = 1};
  SpecShape decoded = plan->output;
  if (plan->settings.channel_mode == SPEC_CHANNELS_MIX)
    decoded.channels = spec_plan_components (plan);
  const gdouble gain = plan->settings.input_gain;
  spec_plan_append (plan, SPEC_STAGE_DECODE, decoded)->decode.scale =
      plan->input.format == SPEC_FORMAT_F64 && isnormal (gain) ? ldexp (1, ilogb (gain)) : 1;
  return TRUE;
}

/* Whether the input has more digits than a float, and the frames lose its offset. */
static gboolean
needs_baselines (const SpecPlan *plan)
{
  const SpecFormat format = plan->input.format;
  const SpecSettings *s = &plan->settings;
  return (s->remove_dc || s->remove_trend || s->preemphasis == 1) &&
      (format == SPEC_FORMAT_F64 || format == SPEC_FORMAT_S32);
}

static gboolean
add_resample (SpecPlan *plan, GError **error)
{
  const SpecSettings *s = &plan->settings;
  const gdouble from = plan->input.rate, to = s->rate;
  const gboolean are_near = MAX (from, to) <= MIN (from, to) * SPEC_MAX_RESAMPLING_RATIO;
  const SpecFraction ratio = are_near ? spec_rate_divide (to, from) : (SpecFraction){0, 1};
  if (ratio.numerator == ratio.denominator)
    return TRUE;
  if (s->resampler == SPEC_RESAMPLER_NONE)
    return spec_refuse_settings (error,
        "rate=" SPEC_RATE_FORMAT " is required, but the input is at " SPEC_RATE_FORMAT
        " Hz and resampler=none. Choose a resampler, or "
        "set rate=0%s to analyse the input as it is.",
        to, from, s->preset == SPEC_PRESET_NONE ? "" : ", which wins over the preset,");
  if (!are_near)
    return spec_refuse_settings (error,
        "The input at " SPEC_RATE_FORMAT " Hz cannot be resampled to rate=" SPEC_RATE_FORMAT
        ": the two may differ by a factor of at "
        "most %d.",
        from, to, SPEC_MAX_RESAMPLING_RATIO);

  SpecStage *stage = spec_plan_append (plan, SPEC_STAGE_RESAMPLE, plan->output);
  stage->resampling = spec_resampling_design (s->resampler, from, to);
  plan->resampling = &stage->resampling;
  plan->frame_input =
      (SpecInput){.format = needs_baselines (plan) ? SPEC_FORMAT_F64 : SPEC_FORMAT_F32,
          .big_endian = G_BYTE_ORDER == G_BIG_ENDIAN,
          .planar = TRUE,
          .channels = stage->output.channels,
          .rate = to};
  return TRUE;
}

/* With so many ticks in an interval, all rows weigh the same to 0.001 dB. */
#define LEAST_INTERVAL_TICKS 8192

static gint64
count_ticks_in_a_sample (const SpecPlan *plan)
{
  const SpecSettings *s = &plan->settings;
  if (s->average_align != SPEC_AVERAGE_BY_SHARE || s->average_time == 0)
    return 1;
  gint64 ticks = 2;
  while (ticks < LEAST_INTERVAL_TICKS &&
      (guint64) spec_plan_samples_to_time (plan, LEAST_INTERVAL_TICKS / ticks) > s->average_time)
    ticks *= 2;
  return ticks;
}

static SpecFraming
describe_framing (const SpecPlan *plan)
{
  const SpecSettings *s = &plan->settings;
  const gint64 before = -plan->first_frame_start;
  const gint64 after = spec_padding_extends_end (s->padding) ? before : 0;
  const gint64 slack = s->padding == SPEC_PADDING_KALDI ? s->hop_size / 2
                                                        : before + after + s->hop_size - plan->span;
  return (SpecFraming){
      .up = plan->resampling ? plan->resampling->up : 1,
      .down = plan->resampling ? plan->resampling->down : 1,
      .rate = spec_rate_to_fraction (s->rate),
      .multiple = s->pad_to_multiple,
      .hop = s->hop_size,
      .slack = slack - (s->drop_last_frame ? s->hop_size : 0),
      .window_start = spec_plan_window_start (plan, 0),
      .window_size = s->window_size,
      .average = s->average,
      .average_time = (gint64) s->average_time,
      .keeps_inside = s->average_align == SPEC_AVERAGE_INSIDE,
  };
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
  else if (s->padding == SPEC_PADDING_CAUSAL)
    plan->first_frame_start = s->hop_size - span; /* so each frame ends where its hop does */
  else if (s->padding != SPEC_PADDING_NONE)
    plan->first_frame_start = (s->padding == SPEC_PADDING_KALDI ? s->hop_size / 2 : 0) - span / 2;
  plan->center_offset = plan->first_frame_start + plan->window_offset + s->window_size / 2;
  plan->framing = describe_framing (plan);
  plan->framing.ticks = count_ticks_in_a_sample (plan);
}

static SpecTrendFit
describe_trend_fit (guint window_size)
{
  const gdouble count = window_size, step = ldexp (1, -(gint) g_bit_storage (window_size));
  const gdouble squares = step * step * count * (count * count - 1) / 12;
  return (SpecTrendFit){
      (float) (step * (1 - count) / 2), (float) step, 1 / count, window_size > 1 ? 1 / squares : 0};
}

static gboolean
add_frame (SpecPlan *plan, GError **error)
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
      .subtracts_baseline = needs_baselines (plan),
      .stream_preemphasis = filters_stream ? s->preemphasis : 0,
      .removes_dc = s->remove_dc && !s->remove_trend,
      .removes_trend = s->remove_trend,
      .trend = describe_trend_fit (s->window_size),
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
        "No bin lies between {min-frequency}=%.10g and {max-frequency}=%.10g: with {fft-size}=%d, "
        "bins are %g Hz apart. Set {min-frequency} to %.0f or less, or raise {fft-size}.",
        s->min_frequency, s->max_frequency, s->fft_size, spacing,
        floor ((gdouble) last * s->rate / s->fft_size));

  spectrum->axis.first_bin = first;
  spectrum->bins = last - first + 1;
  return TRUE;
}

static gboolean
add_spectrum (SpecPlan *plan, GError **error)
{
  const SpecSettings *s = &plan->settings;
  SpecShape spectrum = {
      .type = s->output == SPEC_OUTPUT_COMPLEX ? SPEC_TYPE_COMPLEX64 : SPEC_TYPE_FLOAT32,
      .unit = s->output == SPEC_OUTPUT_POWER || spec_output_has_pairs (s->output)
          ? SPEC_UNIT_POWER
          : SPEC_UNIT_AMPLITUDE,
      .channels = plan->output.channels,
      .bins = spec_settings_count_bins (s),
      .axis = {SPEC_AXIS_LINEAR, .rate = s->rate, .fft_size = s->fft_size},
  };
  if (s->input == SPEC_INPUT_IQ) {
    spectrum.axis.center_frequency = s->center_frequency;
    spectrum.axis.first_bin = -(s->fft_size / 2);
  } else if (s->center_frequency != 0) {
    spec_plan_warn (
        plan, "{center-frequency} has no effect with input=real. Set input=iq, or leave it out.");
  }
  /* With bands of either kind, the frequency range chooses those instead. */
  if (!s->mel_bands && s->bands == SPEC_BANDS_NONE && !crop (&spectrum, s, error))
    return FALSE;

  SpecStage *stage = spec_plan_append (plan, SPEC_STAGE_SPECTRUM, spectrum);
  const gboolean adds_floor = s->power_floor_mode == SPEC_POWER_FLOOR_ADD;
  stage->spectrum = (SpecSpectrumStage){
      .output = s->output,
      .halves_edge_bins = s->scaling != SPEC_SCALING_NONE && s->input == SPEC_INPUT_REAL,
      .floor.least = adds_floor ? 0 : (float) s->power_floor,
      .floor.addend = adds_floor ? (float) s->power_floor : 0,
  };
  plan->spectrum = stage;
  return TRUE;
}

/* The row stages, which follow the spectrum. */

static gboolean
add_average (SpecPlan *plan, GError **error)
{
  const SpecSettings *s = &plan->settings;
  if (s->average == 1 && s->average_time == 0)
    return TRUE;
  /* Wherever the frames fall, an interval of this length holds a centre, or a whole window. */
  const gboolean is_inside = s->average_align == SPEC_AVERAGE_INSIDE;
  const gint64 needed = s->hop_size + (is_inside ? s->window_size : 0);
  const gint64 nearest = spec_plan_samples_to_time (plan, needed);
  const guint64 shortest =
      (guint64) nearest + (spec_framing_position_at (&plan->framing, nearest) < needed);
  if (s->average_time != 0 && s->average_time < shortest)
    return spec_refuse_settings (error,
        "{average-time}=%" G_GUINT64_FORMAT " is shorter than %s, so some intervals would get no "
        "frame. It is in nanoseconds: set it to at least %" G_GUINT64_FORMAT
        ", or to 60000000000 for minutes.",
        s->average_time, is_inside ? "a window and a hop" : "one hop", shortest);
  if (spec_framing_shares (&plan->framing) && !spec_settings_can_share_frames (s))
    return spec_refuse_settings (error,
        "{average-align}=share needs {average-mode}=mean, and windows that overlap by two samples "
        "or more. Lower {hop-size}, or use {average-align}=center.");

  SpecStage *stage = spec_plan_append (plan, SPEC_STAGE_AVERAGE, plan->output);
  stage->average =
      (SpecAverageStage){s->average_time ? 0 : s->average, s->average_mode == SPEC_AVERAGE_MAX};
  plan->average = stage;
  return TRUE;
}

static gboolean
add_log (SpecPlan *plan, GError **error)
{
  const SpecSettings *s = &plan->settings;
  if (s->log == SPEC_LOG_NONE)
    return TRUE;

  const gdouble factor = spec_log2_factor (s->log, plan->output.unit);
  const gboolean adds_floor = s->log_floor_mode == SPEC_FLOOR_ADD;
  SpecShape logs = plan->output;
  logs.unit = SPEC_UNIT_LOGARITHM;
  spec_plan_append (plan, SPEC_STAGE_LOG, logs)->log = (SpecLogStage){
      .floor = adds_floor ? 0 : (float) s->log_floor,
      .of_floor = (float) (factor * log2 (s->log_floor)),
      .addend = adds_floor ? (float) s->log_floor : 0,
      .factor = (float) factor,
  };
  return TRUE;
}

static gboolean
add_dct (SpecPlan *plan, GError **error)
{
  const guint coefficients = plan->settings.mfcc;
  const guint bands = plan->output.bins;
  if (coefficients == 0)
    return TRUE;

  const guint stride = spec_round_up (coefficients, SPEC_DCT_COLUMN_UNIT);
  float *matrix = spec_plan_new_table (plan, (gsize) coefficients * bands, sizeof *matrix);
  float *columns = spec_plan_new_table (plan, (gsize) stride * bands, sizeof *columns);
  for (guint k = 0; k < coefficients; k++)
    for (guint band = 0; band < bands; band++)
      matrix[k * bands + band] = columns[band * stride + k] = spec_dct_weight (k, band, bands);

  SpecShape cepstrum = plan->output;
  cepstrum.bins = coefficients;
  cepstrum.axis = (SpecAxis){.kind = SPEC_AXIS_CEPSTRAL};
  spec_plan_append (plan, SPEC_STAGE_DCT, cepstrum)->dct = (SpecDctStage){matrix, columns, stride};
  return TRUE;
}

static gboolean
add_float16 (SpecPlan *plan, GError **error)
{
  SpecShape halves = plan->output;
  halves.type = SPEC_TYPE_FLOAT16;
  if (plan->settings.output_format == SPEC_OUTPUT_FLOAT16)
    spec_plan_append (plan, SPEC_STAGE_FLOAT16, halves);
  return TRUE;
}

/* The plan as a whole. */

/* In Hz. Over this range, even the most bands still have distinct edges. */
static gdouble
find_narrowest_mel_range (const SpecSettings *s)
{
  return MAX (0.01, s->max_frequency * 9e-12);
}

/* The order of the analysis. Each builder appends its stage if the plan's settings call for it, or
 * refuses the settings. */
static gboolean (*const builders[]) (SpecPlan *plan, GError **error) = {
    add_decode,
    add_resample,
    add_frame,
    add_spectrum,
    spec_plan_add_mel,
    spec_plan_add_bands,
    spec_plan_add_matrix,
    spec_plan_add_bin_gains,
    add_average,
    spec_plan_turn_to_pairs,
    add_log,
    add_dct,
    add_float16,
};

gboolean
spec_plan_check_input (const SpecSettings *s, const SpecInput *input, GError **error)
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
  if (!spec_rate_is_in_range (input->rate))
    return spec_refuse_settings (error,
        "The input has rate=" SPEC_RATE_FORMAT ". Its rate must be from %g to %g Hz.", input->rate,
        SPEC_MIN_RATE, SPEC_MAX_RATE);
  return TRUE;
}

gboolean
spec_plan_check_duration (const SpecPlan *plan, gint64 input_samples, GError **error)
{
  const gdouble rate = plan->settings.rate;
  const gdouble beyond = (gdouble) plan->framing.multiple + plan->settings.hop_size;
  const gdouble seconds = (gdouble) input_samples / plan->input.rate + beyond / rate;
  return seconds * SPEC_SECOND < (gdouble) SPEC_LONGEST_TIME ||
      spec_refuse_settings (error,
          "At " SPEC_RATE_FORMAT " Hz, %" G_GINT64_FORMAT
          " samples and a hop last more than 73 years, which is the limit "
          "for recordings and for {average-time}. Give the rate in another unit, such as per day.",
          plan->input.rate, input_samples);
}

static gboolean
check_frequencies (const SpecSettings *s, GError **error)
{
  const gdouble nyquist = s->rate / 2;
  const gboolean bad_maximum = s->max_frequency > nyquist;
  if (s->input == SPEC_INPUT_IQ && MAX (fabs (s->min_frequency), fabs (s->max_frequency)) > nyquist)
    return spec_refuse_settings (error,
        "{min-frequency}=%.10g and {max-frequency}=%.10g reach past half the rate "
        "of " SPEC_RATE_FORMAT " Hz. With "
        "input=iq they count from {center-frequency}, so set them from %.10g to %.10g.",
        s->min_frequency, s->max_frequency, s->rate, -nyquist, nyquist);
  if (bad_maximum || s->min_frequency > nyquist)
    return spec_refuse_settings (error,
        "%s=%.10g is above half the rate of " SPEC_RATE_FORMAT
        " Hz. Set it to at most %.10g, or to 0.",
        spec_spell (bad_maximum ? "max-frequency" : "min-frequency"),
        bad_maximum ? s->max_frequency : s->min_frequency, s->rate, nyquist);
  if (s->mel_bands && s->max_frequency - s->min_frequency < find_narrowest_mel_range (s))
    return spec_refuse_settings (error,
        "{min-frequency}=%.10g and {max-frequency}=%.10g leave no room for {mel-bands}=%d. Set "
        "them at least %g Hz apart.",
        s->min_frequency, s->max_frequency, s->mel_bands, find_narrowest_mel_range (s));
  return TRUE;
}

static void
fill_in_frequency_range (SpecSettings *s)
{
  /* Unlike 0, "max" is half the rate even beside a negative minimum. */
  if (s->max_frequency == SPEC_MAX_RATE)
    s->max_frequency = s->rate / 2;
  if (s->min_frequency == -SPEC_MAX_RATE)
    s->min_frequency = -s->rate / 2;
  if (s->max_frequency != 0 || s->min_frequency < 0)
    return;
  s->max_frequency = s->rate / 2;
  if (s->input == SPEC_INPUT_IQ && s->min_frequency == 0)
    s->min_frequency = -s->max_frequency;
}

void
spec_plan_warn (SpecPlan *plan, const char *format, ...)
{
  va_list arguments;
  va_start (arguments, format);
  g_autofree char *text = spec_message_valist (format, arguments);
  va_end (arguments);
  g_autofree char *before = plan->warning;
  plan->warning = before ? g_strjoin (" ", before, text, NULL) : g_steal_pointer (&text);
}

SpecPlan *
spec_plan_new (const SpecSettings *settings, const SpecInput *input, GError **error)
{
  g_return_val_if_fail (settings->window_size != 0 && settings->hop_size != 0, NULL);
  if (!spec_settings_check (settings, error) || !spec_plan_check_input (settings, input, error))
    return NULL;

  g_autoptr (SpecPlan) plan = g_atomic_rc_box_new0 (SpecPlan);
  plan->tables = g_ptr_array_new_with_free_func (g_free);
  plan->input = plan->frame_input = *input;
  spec_settings_copy (&plan->settings, settings);
  if (settings->rate == 0)
    plan->settings.rate = input->rate;
  fill_in_frequency_range (&plan->settings);
  if (!check_frequencies (&plan->settings, error))
    return NULL;

  for (guint i = 0; i < G_N_ELEMENTS (builders); i++)
    if (!builders[i](plan, error))
      return NULL;
  return g_steal_pointer (&plan);
}

/* `last` comes before any average. */
static SpecPlan *
copy_up_to (const SpecPlan *whole, const SpecStage *last)
{
  SpecPlan *plan = g_atomic_rc_box_new (SpecPlan);
  *plan = *whole;
  plan->settings = (SpecSettings){0};
  spec_settings_copy (&plan->settings, &whole->settings);
  g_ptr_array_ref (plan->tables);
  plan->warning = NULL;
  plan->stage_count = last + 1 - whole->stages;
  plan->average = NULL;
  plan->frame = plan->stages + (whole->frame - whole->stages);
  plan->spectrum = plan->stages + (whole->spectrum - whole->stages);
  return plan;
}

SpecPlan *
spec_plan_new_unaveraged (const SpecPlan *whole)
{
  SpecPlan *plan = copy_up_to (whole, whole->average - 1);
  for (const SpecStage *stage = plan->stages; stage < spec_plan_stages_end (plan); stage++) {
    plan->resampling = stage->kind == SPEC_STAGE_RESAMPLE ? &stage->resampling : plan->resampling;
    plan->products = stage->kind == SPEC_STAGE_PRODUCTS ? stage : plan->products;
  }
  plan->output = whole->average->input;
  plan->framing.average = plan->framing.ticks = plan->settings.average = 1;
  plan->framing.average_time = 0;
  plan->settings.average_time = 0;
  plan->framing.keeps_inside = FALSE;
  return plan;
}

SpecPlan *
spec_plan_new_up_to (const SpecPlan *whole, const SpecStage *last, SpecOutput output)
{
  SpecPlan *plan = copy_up_to (whole, last);
  SpecStage *spectrum = plan->stages + (whole->spectrum - whole->stages);
  plan->settings.output = spectrum->spectrum.output = output;
  if (output == SPEC_OUTPUT_COMPLEX)
    spectrum->output.type = SPEC_TYPE_COMPLEX64;
  plan->output = plan->stages[plan->stage_count - 1].output;
  return plan;
}

gboolean
spec_plan_check_settings (const SpecSettings *settings, GError **error)
{
  if (settings->rate == 0)
    return spec_settings_check (settings, error) && spec_window_check (settings, error);

  /* No input allows more than one signal of F64 does. */
  const SpecInput input = {.format = SPEC_FORMAT_F64,
      .channels = spec_settings_count_least_channels (settings),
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

SpecWidening
spec_plan_describe_widening (const SpecPlan *plan, const SpecResampling *filter)
{
  /* Any job with an output that reaches past an end holds half the taps' inputs from that end. */
  return (SpecWidening){.cubics = spec_cubics_describe (filter),
      .scale = spec_plan_decode_scale (plan),
      .unscale = 1 / spec_plan_decode_scale (plan),
      .probed_inputs = filter->spares_offset ? plan->resampling->taps / 3 : 0,
      .format = plan->input.format,
      .big_endian = plan->input.big_endian,
      .mixed = plan->input.channels / spec_plan_decoded_channels (plan)};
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
  return spec_framing_measure (&plan->framing, input_samples).samples;
}

gint64
spec_plan_run_length (const SpecPlan *plan, gint64 input_samples)
{
  return spec_framing_measure (&plan->framing, input_samples).length;
}

gint64
spec_plan_count_frames (const SpecPlan *plan, gint64 input_samples)
{
  return spec_framing_measure (&plan->framing, input_samples).frames;
}

gint64
spec_plan_count_output_frames (const SpecPlan *plan, gint64 input_samples)
{
  const SpecFraming *framing = &plan->framing;
  return spec_framing_count_rows (framing, spec_framing_measure (framing, input_samples));
}

gint64
spec_plan_count_audio_frames (const SpecPlan *plan, gint64 input_samples)
{
  const SpecFraming *framing = &plan->framing;
  const SpecExtent run = spec_framing_measure (framing, input_samples);
  const gint64 end = framing->average_time
      ? spec_framing_find_interval (framing, 0, run.samples - 1) + 1
      : spec_plan_find_audio_end (plan, run.samples, run.length);
  return CLAMP (end, 0, spec_framing_count_rows (framing, run));
}

gint64
spec_plan_count_repeat_steps (const SpecPlan *plan, gint64 step)
{
  const SpecResampling *resampling = plan->resampling;
  if (!resampling)
    return 1;
  const guint64 halved = 1 << resampling->halvings;
  const guint64 positions =
      resampling->up * (halved / spec_greatest_common_divisor (resampling->down, halved));
  g_assert (positions > 0);
  return (gint64) (positions / spec_greatest_common_divisor (positions, step));
}

SpecInterval
spec_interval_find (const SpecPlan *plan, gint64 origin, gint64 position)
{
  const SpecFraming *framing = &plan->framing;
  const gint64 start =
      spec_framing_find_interval (framing, origin, position) * framing->average_time;
  return (SpecInterval){start, spec_framing_position_at (framing, start - origin),
      spec_framing_position_at (framing, start + framing->average_time - origin)};
}
