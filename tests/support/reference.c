/* The reference's framing, and its steps across frames and bands: average, log and DCT. */
#include <math.h>

#include "tests/support/reference-parts.h"

/* A few float32 roundings, such as a fast logarithm makes. */
#define ROUNDING 1e-6

static gint64
count_frames (const SpecReference *r)
{
  const SpecSettings *s = &r->settings;
  const gint64 reach =
      s->padding == SPEC_PADDING_VOCODER ? MAX (r->span - s->hop_size, 0) : r->span;
  const gint64 ends = s->padding == SPEC_PADDING_NONE ? 0 : reach / 2 * 2;
  gint64 frames = 0;
  if (s->padding == SPEC_PADDING_KALDI)
    frames = (r->padded_length + s->hop_size / 2) / s->hop_size;
  else if (s->padding == SPEC_PADDING_CAUSAL)
    frames = r->padded_length / s->hop_size;
  else if (r->padded_length > 0 && r->padded_length + ends >= r->span)
    frames = 1 + (r->padded_length + ends - r->span) / s->hop_size;
  return frames > 0 && s->drop_last_frame ? frames - 1 : frames;
}

static gint64
frames_per_row (const SpecReference *r)
{
  return r->settings.average ? r->settings.average : MAX (r->shape.frames, 1);
}

gdouble
spec_reference_weigh (const SpecReference *r, const SpecReferenceGroup *group, gint64 frame)
{
  const SpecSettings *s = &r->settings;
  const gint64 start = spec_reference_frame_start (r, frame) + (r->span - s->window_size) / 2 +
      s->window_size / 2 - s->hop_size / 2;
  return group->shares
      ? fmin ((gdouble) (start + s->hop_size), group->to) - fmax ((gdouble) start, group->from)
      : 1;
}

/* Where an interval starts that shares frames: on a grid of at least 8192 steps to an interval. */
static gdouble
find_fine_start (const SpecSettings *s, gint64 interval)
{
  const gdouble rate = s->rate / 1e9, time = (gdouble) (interval * s->average_time);
  const gdouble steps = CLAMP (exp2 (ceil (log2 (8192 / (s->average_time * rate)))), 2, 8192);
  return round ((time + 2) * rate * steps) / steps;
}

/* The run starts at time 0, and an interval at the sample nearest to its time. */
static void
list_interval_frames (SpecReference *r)
{
  const SpecSettings *s = &r->settings;
  const gdouble length = (gdouble) s->average_time * s->rate / 1e9;
  const gboolean is_inside = s->average_align == SPEC_AVERAGE_INSIDE;
  r->interval_frames = g_array_new (FALSE, FALSE, sizeof (SpecReferenceGroup));
  for (gint64 interval = 0; llround ((gdouble) interval * length) < r->padded_length; interval++) {
    const gint64 from = llround ((gdouble) interval * length);
    const gint64 to = llround ((gdouble) (interval + 1) * length);
    SpecReferenceGroup row = {.shares = s->average_align == SPEC_AVERAGE_BY_SHARE,
        .from = interval > 0 ? find_fine_start (s, interval) : -INFINITY,
        .to = to < r->padded_length ? find_fine_start (s, interval + 1) : INFINITY};
    gint64 earlier = 0;
    for (gint64 frame = 0; frame < r->shape.frames; frame++) {
      const gint64 start = spec_reference_frame_start (r, frame) + (r->span - s->window_size) / 2;
      const gint64 centre = CLAMP (start + s->window_size / 2, 0, r->padded_length - 1);
      const gboolean counts = row.shares ? spec_reference_weigh (r, &row, frame) > 0
          : is_inside                    ? start >= from && start + s->window_size <= to
                                         : centre >= from && centre < to;
      earlier += centre < from;
      if (counts && row.count++ == 0)
        row.first = frame;
    }
    if (row.count == 0 && !is_inside && from < to && r->shape.frames > 0)
      row = (SpecReferenceGroup){MIN (earlier, r->shape.frames - 1), .count = 1};
    if (row.count > 0)
      g_array_append_val (r->interval_frames, row);
  }
  r->shape.rows = r->interval_frames->len;
}

static void
describe_bins (SpecReference *r)
{
  const SpecSettings *s = &r->settings;
  r->bins = r->is_iq ? s->fft_size : s->fft_size / 2 + 1;
  r->gains = g_new (gdouble, r->bins);
  for (gint bin = 0; bin < r->bins; bin++) {
    r->gains[bin] = spec_reference_bin_gain (r, bin);
    if (spec_reference_bin_hz (r, bin) < s->min_frequency)
      r->first_kept++;
    else if (spec_reference_bin_hz (r, bin) <= s->max_frequency)
      r->kept++;
  }
}

static void
build_filterbank (SpecReference *r)
{
  const SpecSettings *s = &r->settings;
  if (!s->mel_bands && !s->bands && !s->filterbank) {
    r->linear_values = r->kept * (s->output == SPEC_OUTPUT_COMPLEX ? 2 : 1);
    return;
  }
  r->weights = g_array_new (FALSE, FALSE, sizeof (SpecReferenceWeight));
  if (s->mel_bands)
    spec_reference_build_mel (r);
  else if (s->bands)
    spec_reference_build_bands (r);
  else
    spec_reference_build_matrix (r);
}

SpecReference *
spec_reference_new (const SpecSettings *settings, const SpecInput *input, const SpecSignal *signal)
{
  SpecReference *r = g_new (SpecReference, 1);
  *r = (SpecReference){.settings = *settings, .input = *input, .signal = *signal};
  SpecSettings *s = &r->settings;
  r->accuracy = SPEC_REFERENCE_ACCURACY;
  r->stored_format = input->format;
  if (s->rate != 0 && s->rate != input->rate) {
    r->resampler = spec_reference_resampler_new (settings, input, signal);
    r->signal = spec_reference_resampler_get_signal (r->resampler);
    r->input = (SpecInput){SPEC_FORMAT_F64, .channels = input->channels, .rate = s->rate};
    r->accuracy = SPEC_RESAMPLED_ACCURACY;
    input = &r->input;
    signal = &r->signal;
  }
  s->rate = input->rate;
  r->is_iq = s->input == SPEC_INPUT_IQ;
  if (r->is_iq && s->min_frequency == 0 && s->max_frequency == 0)
    s->min_frequency = -s->rate / 2.0;
  if (s->max_frequency == 0 && settings->min_frequency >= 0)
    s->max_frequency = s->rate / 2.0;

  r->padded_length = signal->length;
  if (s->pad_to_multiple && signal->length % s->pad_to_multiple)
    r->padded_length += s->pad_to_multiple - signal->length % s->pad_to_multiple;
  r->span = s->window_align == SPEC_ALIGN_LEFT ? s->window_size : s->fft_size;
  describe_bins (r);
  build_filterbank (r);

  r->shape.frames = count_frames (r);
  r->shape.rows = (r->shape.frames + frames_per_row (r) - 1) / frames_per_row (r);
  if (s->average_time)
    list_interval_frames (r);
  r->shape.channels =
      s->channel_mode == SPEC_CHANNELS_MIX ? 1 : input->channels / (r->is_iq ? 2 : 1);
  r->shape.values = s->mfcc ? (guint) s->mfcc : r->linear_values;
  if (s->output == SPEC_OUTPUT_CROSS)
    r->shape.values *= 2;
  if (s->output == SPEC_OUTPUT_CROSS || s->output == SPEC_OUTPUT_COHERENCE)
    spec_reference_list_pairs (r);

  spec_reference_build_window (r);
  r->dft = spec_dft_new (s->fft_size);
  r->frame = g_new0 (gdouble, (gsize) 2 * s->fft_size);
  r->transform = g_new (_Complex double, r->bins);
  r->spectrum = g_new0 (SpecBounded, (gsize) r->bins * 2);
  r->frame_values = g_new (SpecBounded, r->linear_values);
  return r;
}

void
spec_reference_free (SpecReference *r)
{
  g_clear_pointer (&r->resampler, spec_reference_resampler_free);
  g_free (r->window);
  g_free (r->gains);
  if (r->interval_frames)
    g_array_unref (r->interval_frames);
  if (r->pairs)
    g_array_unref (r->pairs);
  if (r->weights)
    g_array_unref (r->weights);
  g_free (r->transform);
  spec_dft_free (r->dft);
  g_free (r->frame);
  g_free (r->spectrum);
  g_free (r->frame_values);
  g_free (r);
}

SpecReferenceShape
spec_reference_shape (const SpecReference *r)
{
  return r->shape;
}

static gdouble
accumulate (const SpecSettings *s, gdouble so_far, gdouble value, gdouble share)
{
  if (s->average_mode == SPEC_AVERAGE_MEAN)
    return so_far + value * share;
  return isnan (so_far) || so_far > value ? so_far : value;
}

static gdouble
floored_log (const SpecSettings *s, gdouble x)
{
  if (isnan (x))
    return x;
  x = s->log_floor_mode == SPEC_FLOOR_ADD ? fmax (x, 0) + s->log_floor : fmax (x, s->log_floor);
  if (s->log == SPEC_LOG_DB)
    return (s->output == SPEC_OUTPUT_POWER ? 10 : 20) * log10 (x);
  return s->log == SPEC_LOG_LN ? log (x) : log10 (x);
}

static SpecBounded
bounded_log (const SpecSettings *s, const SpecBounded *x)
{
  const gdouble exact = floored_log (s, x->exact);
  const gdouble slack = ROUNDING * (fabs (exact) + (s->log == SPEC_LOG_DB ? 10 : 1));
  return (SpecBounded){exact, floored_log (s, x->low) - slack, floored_log (s, x->high) + slack};
}

static SpecBounded *
new_cepstrum (const SpecSettings *s, const SpecBounded *bands, gint count)
{
  SpecBounded *cepstrum = g_new0 (SpecBounded, s->mfcc);
  for (gint k = 0; k < s->mfcc; k++) {
    for (gint n = 0; n < count; n++) {
      const gdouble weight =
          cos (G_PI * k * (2 * n + 1) / (2 * count)) * sqrt (2.0 / count) / (k == 0 ? G_SQRT2 : 1);
      /* A float32 sum of equal terms, as in silence, rounds the same way at every step. */
      const gdouble slack = count * 0x1p-25 * fabs (weight * bands[n].exact);
      cepstrum[k].exact += weight * bands[n].exact;
      cepstrum[k].low += weight * (weight > 0 ? bands[n].low : bands[n].high) - slack;
      cepstrum[k].high += weight * (weight > 0 ? bands[n].high : bands[n].low) + slack;
    }
    if (!isfinite (bands[0].exact))
      cepstrum[k] = bands[0];
  }
  return cepstrum;
}

SpecBounded *
spec_reference_group (SpecReference *r, SpecReferenceGroup group, guint channel, gboolean finished)
{
  const SpecSettings *s = &r->settings;
  const gint64 end = group.first + group.count;
  g_assert (group.first >= 0 && group.count > 0 && end <= r->shape.frames);
  group.weight = 0;
  for (gint64 frame = group.first; frame < end; frame++)
    group.weight += spec_reference_weigh (r, &group, frame);
  if (r->pairs)
    return spec_reference_pair (r, &group, channel);
  g_autofree SpecBounded *values = g_new0 (SpecBounded, r->linear_values);
  for (guint i = 0; i < r->linear_values && s->average_mode == SPEC_AVERAGE_MAX; i++)
    values[i] = (SpecBounded){-INFINITY, -INFINITY, -INFINITY};
  for (gint64 frame = group.first; frame < end; frame++) {
    const gdouble share = spec_reference_weigh (r, &group, frame) / group.weight;
    const SpecBounded *next = spec_reference_frame (r, frame, channel);
    for (guint i = 0; i < r->linear_values; i++) {
      values[i].exact = accumulate (s, values[i].exact, next[i].exact, share);
      values[i].low = accumulate (s, values[i].low, next[i].low, share);
      values[i].high = accumulate (s, values[i].high, next[i].high, share);
    }
  }
  if (!finished || s->log == SPEC_LOG_NONE)
    return g_steal_pointer (&values);

  for (guint i = 0; i < r->linear_values; i++)
    values[i] = bounded_log (s, &values[i]);
  return s->mfcc ? new_cepstrum (s, values, (gint) r->linear_values) : g_steal_pointer (&values);
}

SpecBounded *
spec_reference_row (SpecReference *r, gint64 row, guint channel)
{
  if (r->interval_frames)
    return spec_reference_group (
        r, g_array_index (r->interval_frames, SpecReferenceGroup, row), channel, TRUE);
  const gint64 first_frame = row * frames_per_row (r);
  const gint64 frames = MIN (frames_per_row (r), r->shape.frames - first_frame);
  return spec_reference_group (
      r, (SpecReferenceGroup){first_frame, .count = frames}, channel, TRUE);
}

gdouble *
spec_reference_compute (SpecReference *r, gint64 first_row, gint64 rows)
{
  gdouble *result = g_new (gdouble, (gsize) rows * r->shape.channels * r->shape.values);
  gdouble *next = result;
  for (gint64 row = first_row; row < first_row + rows; row++) {
    for (guint channel = 0; channel < r->shape.channels; channel++) {
      g_autofree SpecBounded *values = spec_reference_row (r, row, channel);
      for (guint i = 0; i < r->shape.values; i++)
        *next++ = values[i].exact;
    }
  }
  return result;
}
