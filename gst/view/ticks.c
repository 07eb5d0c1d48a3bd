#include "gst/view/ticks.h"

#include <math.h>

/* The least distances between ticks, in units of the text's height. */
#define TIGHT_SPACING 1.25
#define ROOMY_SPACING 2.8
#define MINOR_SPACING 0.2

#define MAX_LEVEL_STEPS 10

void
spec_ticks_start (SpecTicks *ticks, const char *name, const char *unit)
{
  g_strlcpy (ticks->name, name, sizeof ticks->name);
  ticks->unit = unit;
  ticks->count = 0;
}

gdouble
spec_ticks_round_step (gdouble least)
{
  const gdouble power = pow (10, floor (log10 (least)));
  const gdouble digit = least / power - SPEC_TICK_SLACK;
  return power * (digit <= 1 ? 1 : digit <= 2 ? 2 : digit <= 5 ? 5 : 10);
}

gint
spec_ticks_count_decimals (gdouble step)
{
  return CLAMP (ceil (-log10 (step) - SPEC_TICK_SLACK), 0, 9);
}

void
spec_tick_write_number (SpecTick *tick, gdouble value, gint decimals, const char *suffix)
{
  char format[8];
  char digits[24];
  g_snprintf (format, sizeof format, "%%.%df", decimals);
  g_ascii_formatd (digits, sizeof digits, format, fabs (value));
  g_snprintf (tick->label, sizeof tick->label, "%s%s%s", value < 0 ? "−" : "", digits, suffix);
}

guint
spec_ticks_list_multiples (gdouble values[SPEC_MAX_TICKS], gdouble low, gdouble high, gdouble step)
{
  const gdouble first = ceil (low / step - SPEC_TICK_SLACK);
  const gdouble count = floor (high / step + SPEC_TICK_SLACK) - first + 1;
  guint i = 0;
  for (; i < SPEC_MAX_TICKS && i < count; i++)
    values[i] = (first + i) * step;
  return i;
}

/* Short upright axes pack their labels closer. */
static gdouble
get_upright_spacing (gdouble length)
{
  return CLAMP (length / 5, TIGHT_SPACING, ROOMY_SPACING);
}

void
spec_ticks_for_levels (SpecTicks *ticks, gdouble low, gdouble high, gdouble length)
{
  const gdouble steps = fmin (length / get_upright_spacing (length), MAX_LEVEL_STEPS);
  const gdouble step = spec_ticks_round_step ((high - low) / steps);
  gdouble values[SPEC_MAX_TICKS] = {0};
  spec_ticks_start (ticks, "Level", "dB");
  ticks->count = spec_ticks_list_multiples (values, low, high, step);
  for (guint i = 0; i < ticks->count; i++) {
    ticks->ticks[i].position = (values[i] - low) / (high - low);
    spec_tick_write_number (&ticks->ticks[i], values[i], spec_ticks_count_decimals (step), "");
  }
}

/* Returns the unit's size in Hz. Radio frequencies keep their unit however narrow the axis is. */
static gdouble
choose_frequency_unit (SpecTicks *ticks, const SpecPlotAxis *axis, gdouble step)
{
  static const char *const names[] = {"Hz", "kHz", "MHz", "GHz"};
  const gdouble largest = fmax (fabs (axis->low), fabs (axis->high));
  const guint thousands = largest >= 1e9 && step >= 1e6 ? 3 : largest >= 1e6 ? 2 : step >= 500;
  ticks->unit = names[thousands];
  return pow (1000, thousands);
}

static void
add_even_frequencies (SpecTicks *ticks, const SpecPlotAxis *axis, gdouble length)
{
  /* On every scale, a pixel is worth the most hertz at the top. */
  const gdouble spacing = fmin (get_upright_spacing (length) / length, 1);
  const gdouble step =
      spec_ticks_round_step (axis->high - spec_axis_get_frequency (axis, 1 - spacing));
  const gdouble unit = choose_frequency_unit (ticks, axis, step);
  gdouble values[SPEC_MAX_TICKS] = {0};
  ticks->count = spec_ticks_list_multiples (values, axis->low, axis->high, step);
  for (guint i = 0; i < ticks->count; i++) {
    ticks->ticks[i].position = spec_axis_get_position (axis, values[i]);
    spec_tick_write_number (
        &ticks->ticks[i], values[i] / unit, spec_ticks_count_decimals (step / unit), "");
  }
}

/* Adds a tick with no label where it lies on the axis and `spacing` or more from all earlier ones.
 * Returns NULL where it does not. */
static SpecTick *
offer_tick (SpecTicks *ticks, const SpecPlotAxis *axis, gdouble hz, gdouble spacing)
{
  const gdouble position = spec_axis_get_position (axis, hz);
  if (position < -SPEC_TICK_SLACK || position > 1 + SPEC_TICK_SLACK ||
      ticks->count == SPEC_MAX_TICKS)
    return NULL;
  for (guint i = 0; i < ticks->count; i++)
    if (fabs (ticks->ticks[i].position - position) < spacing)
      return NULL;

  SpecTick *tick = &ticks->ticks[ticks->count++];
  *tick = (SpecTick){.position = position};
  return tick;
}

/* Writes up to three significant digits, as in 31.5 or 1.25k. */
static void
write_frequency (SpecTick *tick, gdouble hz)
{
  static const char *const prefixes[] = {"", "k", "M", "G"};
  guint thousands = 0;
  for (; hz >= 999.5 && thousands + 1 < G_N_ELEMENTS (prefixes); thousands++)
    hz /= 1000;
  gint decimals = 0;
  for (gdouble scaled = hz; fabs (scaled - round (scaled)) > 1e-3 * scaled; scaled *= 10)
    decimals++;
  spec_tick_write_number (tick, hz, decimals, prefixes[thousands]);
}

static void
offer_frequency (
    SpecTicks *ticks, const SpecPlotAxis *axis, gdouble hz, gdouble spacing, gboolean labelled)
{
  SpecTick *tick = offer_tick (ticks, axis, hz, spacing);
  if (tick && labelled)
    write_frequency (tick, hz);
}

static void
offer_in_each_decade (
    SpecTicks *ticks, const SpecPlotAxis *axis, gint digit, gdouble spacing, gboolean labelled)
{
  for (gint power = log10 (axis->high) + 1; power >= floor (log10 (axis->low)); power--)
    offer_frequency (ticks, axis, digit * pow (10, power), spacing, labelled);
}

static void
add_log_frequencies (SpecTicks *ticks, const SpecPlotAxis *axis, gdouble length)
{
  const gdouble decade = length / log10 (axis->high / axis->low);
  offer_in_each_decade (ticks, axis, 1, TIGHT_SPACING / length, TRUE);
  if (decade * log10 (2) >= TIGHT_SPACING) {
    offer_in_each_decade (ticks, axis, 2, SPEC_TICK_SLACK, TRUE);
    offer_in_each_decade (ticks, axis, 5, SPEC_TICK_SLACK, TRUE);
  }
  if (decade * log10 (10 / 9.0) >= MINOR_SPACING)
    for (gint digit = 2; digit <= 9; digit++)
      offer_in_each_decade (ticks, axis, digit, SPEC_TICK_SLACK, FALSE);
}

/* Ticks lie whole octaves from 1 kHz. Every other octave is offered first, so that a short axis
 * is still evenly labelled. */
static void
add_mel_frequencies (SpecTicks *ticks, const SpecPlotAxis *axis, gdouble length)
{
  const gdouble spacing = 1.2 * TIGHT_SPACING / length;
  offer_frequency (ticks, axis, 0, spacing, TRUE);
  for (gint first = 0; first <= 1; first++)
    for (gint octave = first; ldexp (1000, octave) <= axis->high; octave += 2)
      offer_frequency (ticks, axis, ldexp (1000, octave), spacing, TRUE);
  offer_frequency (ticks, axis, 500, spacing, TRUE);
  offer_frequency (ticks, axis, 250, spacing, TRUE);
}

/* Ticks lie on the bands' centres, and have the nominal frequencies of IEC 61260 as their labels.
 * Third-octave band n is centred on 10^(n / 10) Hz, and every third is an octave band's centre. */
static void
add_band_frequencies (SpecTicks *ticks, const SpecPlotAxis *axis, gdouble length)
{
  static const gdouble nominal[] = {1, 1.25, 1.6, 2, 2.5, 3.15, 4, 5, 6.3, 8};
  const gint bands_per_tick = axis->marks == SPEC_MARKS_OCTAVES ? 3 : 1;
  const gdouble third = length / (10 * log10 (axis->high / axis->low));
  gint per_label = bands_per_tick;
  while (per_label * third < 1.2 * TIGHT_SPACING)
    per_label = per_label == 1 ? 3 : 2 * per_label;

  for (gint band = ceil (10 * log10 (axis->low)); band <= 10 * log10 (axis->high); band++) {
    const gboolean labelled = (band - 30) % per_label == 0;
    if (!labelled && (band % bands_per_tick != 0 || third * bands_per_tick < MINOR_SPACING))
      continue;
    SpecTick *tick = offer_tick (ticks, axis, pow (10, band / 10.0), 0);
    const gint decade = floor (band / 10.0);
    if (tick && labelled)
      write_frequency (tick, nominal[band - 10 * decade] * pow (10, decade));
  }
}

static void
add_row_numbers (SpecTicks *ticks, const SpecPlotAxis *axis, gdouble length)
{
  const gdouble least = (axis->high - axis->low) * get_upright_spacing (length) / length;
  gdouble values[SPEC_MAX_TICKS] = {0};
  spec_ticks_start (ticks, "Filterbank row", NULL);
  ticks->count =
      spec_ticks_list_multiples (values, 0, axis->high, spec_ticks_round_step (fmax (least, 1)));
  for (guint i = 0; i < ticks->count; i++) {
    ticks->ticks[i].position = spec_axis_get_position (axis, values[i]);
    spec_tick_write_number (&ticks->ticks[i], values[i], 0, "");
  }
}

void
spec_ticks_for_frequency (SpecTicks *ticks, const SpecPlotAxis *axis, gdouble length)
{
  const gboolean wide = axis->high >= 8 * axis->low;
  const gboolean octaves =
      axis->marks == SPEC_MARKS_OCTAVES || axis->marks == SPEC_MARKS_THIRD_OCTAVES;
  spec_ticks_start (ticks, "Frequency", "Hz");
  if (axis->marks == SPEC_MARKS_ROWS)
    add_row_numbers (ticks, axis, length);
  else if (axis->scale == SPEC_SCALE_LOG && octaves)
    add_band_frequencies (ticks, axis, length);
  else if (axis->scale == SPEC_SCALE_LOG && wide)
    add_log_frequencies (ticks, axis, length);
  else if (axis->scale == SPEC_SCALE_MEL && wide && axis->high >= 2000)
    add_mel_frequencies (ticks, axis, length);
  else
    add_even_frequencies (ticks, axis, length);
}

gsize
spec_ticks_measure_labels (const SpecTicks *ticks)
{
  glong longest = 0;
  for (guint i = 0; i < ticks->count; i++)
    longest = MAX (longest, g_utf8_strlen (ticks->ticks[i].label, -1));
  return longest;
}
