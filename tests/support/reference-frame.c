/* The reference's steps for one frame: from the signal to linear values. */
#include <complex.h>
#include <float.h>
#include <math.h>

#include "tests/support/reference-parts.h"

/* A float32 transform's error gathers in a few bins where one tone rules the frame. */
#define PEAK_ERROR 1e-6

static gdouble
gained_sample (const SpecReference *r, gint64 position, guint channel)
{
  if (position < 0 || position >= r->signal.length)
    return 0;
  const guint components = r->is_iq ? 2 : 1;
  const guint count =
      r->settings.channel_mode == SPEC_CHANNELS_MIX ? r->input.channels / components : 1;
  gdouble sum = 0;
  for (guint c = channel; c < channel + count * components; c += components)
    sum += spec_signal_quantise (r->signal.at (&r->signal, position, c), r->input.format);
  return r->settings.input_gain * sum / count;
}

static gdouble
padded_sample (const SpecReference *r, gint64 position, guint channel)
{
  const SpecSettings *s = &r->settings;
  const gint64 last = r->padded_length - 1;
  while (position < 0 || position > last) {
    if (s->padding == SPEC_PADDING_KALDI)
      position = position < 0 ? -1 - position : 2 * last + 1 - position;
    else if (s->padding != SPEC_PADDING_REFLECT && s->padding != SPEC_PADDING_VOCODER)
      return 0;
    else if (last == 0)
      position = 0;
    else
      position = position < 0 ? -position : 2 * last - position;
  }

  const gdouble sample = gained_sample (r, position, channel);
  if (s->preemphasis == 0 || s->preemphasis_mode != SPEC_PREEMPHASIS_STREAM)
    return sample;
  return sample - s->preemphasis * gained_sample (r, position - 1, channel);
}

gint64
spec_reference_frame_start (const SpecReference *r, gint64 frame)
{
  const SpecSettings *s = &r->settings;
  const gint64 start = frame * s->hop_size;
  if (s->padding == SPEC_PADDING_NONE)
    return start;
  if (s->padding == SPEC_PADDING_CAUSAL)
    return start + s->hop_size - r->span;
  if (s->padding == SPEC_PADDING_VOCODER)
    return r->span > s->hop_size ? start - (r->span - s->hop_size) / 2 : start;
  return start - r->span / 2 + (s->padding == SPEC_PADDING_KALDI ? s->hop_size / 2 : 0);
}

/* What the accuracy of a frame's bins is measured against. */
typedef struct {
  gdouble total;   /* of its samples, to tell a NaN or an infinity */
  gdouble rms;     /* of its bins, with as much of the removed line as counts */
  gdouble removed; /* the largest bin that this much of the line could give */
} FrameLevel;

/* What remove-dc or remove-trend takes from a window. */
typedef struct {
  long double mean;
  long double slope; /* a sample */
} Line;

static long double
line_at (Line line, gint n, gint size)
{
  return line.mean + line.slope * (n - (size - 1) / 2.0);
}

static Line
fit_line (const SpecSettings *s, const gdouble *x)
{
  const gint size = s->window_size;
  Line line = {0};
  for (gint n = 0; n < size && (s->remove_dc || s->remove_trend); n++)
    line.mean += x[n];
  line.mean /= size;
  long double moment = 0, squares = 0;
  for (gint n = 0; n < size && s->remove_trend; n++) {
    const long double place = n - (size - 1) / 2.0;
    moment += place * (x[n] - line.mean);
    squares += place * place;
  }
  line.slope = squares > 0 ? moment / squares : 0;
  return line;
}

/* How much of a removed line the error may be relative to. `range` is that of the samples. */
static Line
counted_part (const SpecReference *r, Line line, gdouble range)
{
  const SpecFormat format = r->stored_format;
  if (format != SPEC_FORMAT_F64 && format != SPEC_FORMAT_S32)
    return line;
  /* At an accuracy of 1e-5, this share allows for the rounding of float64. A resampler rounds the
   * rise from one sample to the next to float32. */
  const long double rise = r->resampler ? fabsl (line.slope) / 10 : 0;
  if (r->settings.remove_trend)
    return (Line){fabsl (line.mean) * 1e-11 + rise, line.slope * 1e-11};
  return (Line){CLAMP (line.mean, -9 * range, 9 * range), 0};
}

static FrameLevel
load_channel (SpecReference *r, gint64 frame, guint channel, gdouble *samples)
{
  const SpecSettings *s = &r->settings;
  const gint size = s->window_size, offset = (r->span - size) / 2;
  const gint64 start = spec_reference_frame_start (r, frame) + offset;
  gdouble *x = samples + offset;

  gdouble total = 0, lowest = INFINITY, highest = -INFINITY;
  for (gint n = 0; n < size; n++) {
    x[n] = padded_sample (r, start + n, channel);
    total += fabs (x[n]);
    lowest = MIN (lowest, x[n]);
    highest = MAX (highest, x[n]);
  }

  const Line line = fit_line (s, x), counted = counted_part (r, line, highest - lowest);
  for (gint n = 0; n < size; n++)
    x[n] = (gdouble) (x[n] - line_at (line, n, size));
  const gdouble emphasis = s->preemphasis_mode == SPEC_PREEMPHASIS_FRAME ? s->preemphasis : 0;
  gdouble before = 0, after = 0;
  for (gint n = size - 1; n >= 0; n--) {
    const gdouble uncentred = (gdouble) (x[n] + line_at (counted, n, size)) * r->window[n];
    before += uncentred * uncentred;
    x[n] = (x[n] - emphasis * x[MAX (n - 1, 0)]) * r->window[n];
    after += x[n] * x[n];
  }
  const gdouble removed = (gdouble) (fabsl (counted.mean) + fabsl (counted.slope) * size / 4);
  return (FrameLevel){total, sqrt (s->remove_dc || s->remove_trend ? fmax (before, after) : after),
      fabs (removed * r->window_sum)};
}

static FrameLevel
load_frame (SpecReference *r, gint64 frame, guint channel)
{
  if (!r->is_iq)
    return load_channel (r, frame, channel, r->frame);
  const FrameLevel i = load_channel (r, frame, 2 * channel, r->frame);
  const FrameLevel q = load_channel (r, frame, 2 * channel + 1, r->frame + r->settings.fft_size);
  return (FrameLevel){i.total + q.total, hypot (i.rms, q.rms), hypot (i.removed, q.removed)};
}

gdouble
spec_reference_bin_scale (const SpecReference *r, gint bin)
{
  const SpecSettings *s = &r->settings;
  const gdouble sides = r->is_iq || bin == 0 || 2 * bin == s->fft_size ? 1 : 2;
  switch (s->scaling) {
    case SPEC_SCALING_DENSITY:
      return sides / (r->input.rate * r->window_squares);
    case SPEC_SCALING_BAND:
      return sides / (s->rate * r->window_squares) * s->rate / s->fft_size;
    case SPEC_SCALING_SPECTRUM:
      return sides / (r->window_sum * r->window_sum);
    case SPEC_SCALING_FULL_SCALE:
      return (r->is_iq ? 1 : 2) * sides / (r->window_sum * r->window_sum);
    default:
      return 1;
  }
}

static gdouble
power_of (complex double bin)
{
  return creal (bin) * creal (bin) + cimag (bin) * cimag (bin);
}

/* The transform of I + jQ is that of I plus j times that of Q, and each of those mirrors itself. */
static const complex double *
transform_iq (SpecReference *r)
{
  const gint size = r->settings.fft_size;
  for (gsize part = 0; part < 2; part++) {
    const complex double *half = spec_dft_run (r->dft, r->frame + part * size);
    for (gint bin = 0; bin < size; bin++) {
      const gint k = bin - size / 2;
      const complex double value = k < 0 ? conj (half[-k]) : half[k];
      r->transform[bin] = part ? r->transform[bin] + I * value : value;
    }
  }
  return r->transform;
}

/* The floor comes before the bin's gain, which `power` already holds. */
static gdouble
magnitude_of (const SpecReference *r, gint bin, gdouble power)
{
  const gdouble floor = r->settings.power_floor * r->gains[bin];
  return sqrt (
      r->settings.power_floor_mode == SPEC_POWER_FLOOR_ADD ? power + floor : MAX (power, floor));
}

static void
transform (SpecReference *r, const FrameLevel *level)
{
  const complex double *bins = r->is_iq ? transform_iq (r) : spec_dft_run (r->dft, r->frame);
  gdouble peak = 0;
  for (gint k = 0; k < r->bins; k++)
    peak = MAX (peak, power_of (bins[k]));
  const gdouble shared_error =
      r->accuracy * level->rms + PEAK_ERROR * (sqrt (peak) + level->removed) + FLT_MIN;

  /* A floor is rounded too, however quiet the frame. */
  const gboolean floored = r->settings.power_floor > 0;
  SpecBounded *out = r->spectrum;
  for (gint k = 0; k < r->bins; k++) {
    const gdouble size = sqrt (power_of (bins[k]));
    const gdouble error = shared_error + r->accuracy / 2 * size;
    if (r->settings.output == SPEC_OUTPUT_COMPLEX || r->pairs) {
      *out++ = (SpecBounded){creal (bins[k]), creal (bins[k]) - error, creal (bins[k]) + error};
      *out++ = (SpecBounded){cimag (bins[k]), cimag (bins[k]) - error, cimag (bins[k]) + error};
      continue;
    }

    /* A power below FLT_MIN may be flushed to zero, before its gain or after it. */
    const gdouble scale = spec_reference_bin_scale (r, k) * r->gains[k],
                  tiny = FLT_MIN * MAX (r->gains[k], 1);
    const gdouble least = MAX (size - error, 0), most = size + error;
    SpecBounded power = {
        scale * size * size, MAX (scale * least * least - 2 * tiny, 0), scale * most * most + tiny};
    if (r->settings.output == SPEC_OUTPUT_MAGNITUDE)
      power = (SpecBounded){magnitude_of (r, k, power.exact),
          magnitude_of (r, k, power.low) * (1 - PEAK_ERROR * floored),
          magnitude_of (r, k, power.high) * (1 + PEAK_ERROR * floored)};
    *out++ = power;
  }
}

static void
add_to_band (SpecReference *r, const SpecReferenceWeight *entry)
{
  const SpecBounded *bin = &r->spectrum[entry->bin];
  const gdouble size = fabs (entry->weight);
  const gdouble least = MAX ((size - entry->slack) * bin->low - FLT_MIN, 0);
  const gdouble most = (size + entry->slack) * bin->high;
  SpecBounded *sum = &r->frame_values[entry->band];
  sum->exact += entry->weight * bin->exact;
  sum->low += entry->weight < 0 ? -most : least;
  sum->high += entry->weight < 0 ? -least : most;
}

static const SpecBounded *
fill_values (SpecReference *r, SpecBounded value)
{
  for (guint i = 0; i < r->linear_values; i++)
    r->frame_values[i] = value;
  return r->frame_values;
}

gdouble
spec_reference_transform (SpecReference *r, gint64 frame, guint channel)
{
  const FrameLevel level = load_frame (r, frame, channel);
  if (isfinite (level.total))
    transform (r, &level);
  return level.total;
}

const SpecBounded *
spec_reference_frame (SpecReference *r, gint64 frame, guint channel)
{
  const gdouble total = spec_reference_transform (r, frame, channel);
  if (!isfinite (total))
    return fill_values (r, (SpecBounded){total, total, total});
  if (!r->weights)
    return &r->spectrum[r->settings.output == SPEC_OUTPUT_COMPLEX ? 2 * r->first_kept
                                                                  : r->first_kept];

  fill_values (r, (SpecBounded){0, 0, FLT_MIN});
  for (guint i = 0; i < r->weights->len; i++)
    add_to_band (r, &g_array_index (r->weights, SpecReferenceWeight, i));
  return r->frame_values;
}
