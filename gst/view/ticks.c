#include "gst/view/ticks.h"

#include <math.h>
#include <string.h>

/* The least distances between ticks, in units of the text's height. */
#define TIGHT_SPACING 1.25
#define ROOMY_SPACING 2.8
#define MINOR_SPACING 0.2
#define TIME_SPACING 5.5

#define MAX_LEVEL_STEPS 10

#define MINUTE 60
#define HOUR 3600
#define DAY 86400

/* A tolerance, as a share of a step or an axis, so that rounding cannot lose the ticks at the ends.
 */
#define SLACK 1e-6

/* The smallest of 1, 2 and 5 times a power of ten that reaches `least`. */
static gdouble
round_step (gdouble least)
{
  const gdouble power = pow (10, floor (log10 (least)));
  const gdouble digit = least / power - SLACK;
  return power * (digit <= 1 ? 1 : digit <= 2 ? 2 : digit <= 5 ? 5 : 10);
}

static gint
count_decimals (gdouble step)
{
  return CLAMP (ceil (-log10 (step) - SLACK), 0, 9);
}

/* Writes the label with a true minus sign, and with a decimal point whatever the locale. */
static void
write_number (SpecTick *tick, gdouble value, gint decimals, const char *suffix)
{
  char format[8];
  char digits[24];
  g_snprintf (format, sizeof format, "%%.%df", decimals);
  g_ascii_formatd (digits, sizeof digits, format, fabs (value));
  g_snprintf (tick->label, sizeof tick->label, "%s%s%s", value < 0 ? "−" : "", digits, suffix);
}

/* Lists the multiples of `step` from `low` to `high`, and returns how many there are. */
static guint
list_multiples (gdouble values[SPEC_MAX_TICKS], gdouble low, gdouble high, gdouble step)
{
  const gdouble first = ceil (low / step - SLACK);
  const gdouble count = floor (high / step + SLACK) - first + 1;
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
  const gdouble step = round_step ((high - low) / steps);
  gdouble values[SPEC_MAX_TICKS] = {0};
  ticks->unit = "dB";
  ticks->count = list_multiples (values, low, high, step);
  for (guint i = 0; i < ticks->count; i++) {
    ticks->ticks[i].position = (values[i] - low) / (high - low);
    write_number (&ticks->ticks[i], values[i], count_decimals (step), "");
  }
}

static void
add_even_frequencies (SpecTicks *ticks, const SpecAxis *axis, gdouble length)
{
  /* On every scale, a pixel is worth the most hertz at the top. */
  const gdouble spacing = fmin (get_upright_spacing (length) / length, 1);
  const gdouble step = round_step (axis->high - spec_axis_get_frequency (axis, 1 - spacing));
  const gdouble unit = step >= 500 ? 1000 : 1;
  gdouble values[SPEC_MAX_TICKS] = {0};
  ticks->unit = unit == 1 ? "Hz" : "kHz";
  ticks->count = list_multiples (values, axis->low, axis->high, step);
  for (guint i = 0; i < ticks->count; i++) {
    ticks->ticks[i].position = spec_axis_get_position (axis, values[i]);
    write_number (&ticks->ticks[i], values[i] / unit, count_decimals (step / unit), "");
  }
}

/* Adds a tick where it lies on the axis and `spacing` or more from all earlier ones. */
static void
offer_frequency (
    SpecTicks *ticks, const SpecAxis *axis, gdouble hz, gdouble spacing, gboolean labelled)
{
  const gdouble position = spec_axis_get_position (axis, hz);
  if (position < -SLACK || position > 1 + SLACK || ticks->count == SPEC_MAX_TICKS)
    return;
  for (guint i = 0; i < ticks->count; i++)
    if (fabs (ticks->ticks[i].position - position) < spacing)
      return;

  SpecTick *tick = &ticks->ticks[ticks->count++];
  *tick = (SpecTick){.position = position};
  if (labelled && hz >= 1000)
    write_number (tick, hz / 1000, 0, "k");
  else if (labelled)
    write_number (tick, hz, hz > 0 ? count_decimals (hz) : 0, "");
}

static void
offer_in_each_decade (
    SpecTicks *ticks, const SpecAxis *axis, gint digit, gdouble spacing, gboolean labelled)
{
  for (gint power = log10 (axis->high) + 1; power >= floor (log10 (axis->low)); power--)
    offer_frequency (ticks, axis, digit * pow (10, power), spacing, labelled);
}

static void
add_log_frequencies (SpecTicks *ticks, const SpecAxis *axis, gdouble length)
{
  const gdouble decade = length / log10 (axis->high / axis->low);
  offer_in_each_decade (ticks, axis, 1, TIGHT_SPACING / length, TRUE);
  if (decade * log10 (2) >= TIGHT_SPACING) {
    offer_in_each_decade (ticks, axis, 2, SLACK, TRUE);
    offer_in_each_decade (ticks, axis, 5, SLACK, TRUE);
  }
  if (decade * log10 (10 / 9.0) >= MINOR_SPACING)
    for (gint digit = 2; digit <= 9; digit++)
      offer_in_each_decade (ticks, axis, digit, SLACK, FALSE);
}

/* Ticks lie whole octaves from 1 kHz. Every other octave is offered first, so that a short axis
 * is still evenly labelled. */
static void
add_mel_frequencies (SpecTicks *ticks, const SpecAxis *axis, gdouble length)
{
  const gdouble spacing = 1.2 * TIGHT_SPACING / length;
  offer_frequency (ticks, axis, 0, spacing, TRUE);
  for (gint first = 0; first <= 1; first++)
    for (gint octave = first; ldexp (1000, octave) <= axis->high; octave += 2)
      offer_frequency (ticks, axis, ldexp (1000, octave), spacing, TRUE);
  offer_frequency (ticks, axis, 500, spacing, TRUE);
  offer_frequency (ticks, axis, 250, spacing, TRUE);
}

void
spec_ticks_for_frequency (SpecTicks *ticks, const SpecAxis *axis, gdouble length)
{
  const gboolean wide = axis->high >= 8 * axis->low;
  ticks->unit = "Hz";
  ticks->count = 0;
  if (axis->scale == SPEC_SCALE_LOG && wide)
    add_log_frequencies (ticks, axis, length);
  else if (axis->scale == SPEC_SCALE_MEL && wide && axis->high >= 2000)
    add_mel_frequencies (ticks, axis, length);
  else
    add_even_frequencies (ticks, axis, length);
}

static gdouble
round_time_step (gdouble least)
{
  static const gint clock_steps[] = {10, 15, 30, MINUTE, 2 * MINUTE, 5 * MINUTE, 10 * MINUTE,
      15 * MINUTE, 30 * MINUTE, HOUR, 2 * HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY};
  if (least <= 5)
    return round_step (least);
  for (guint i = 0; i < G_N_ELEMENTS (clock_steps); i++)
    if (clock_steps[i] >= least)
      return clock_steps[i];
  return DAY * round_step (least / DAY);
}

static void
write_clock_time (SpecTick *tick, gdouble seconds, gint decimals, gboolean with_hours)
{
  const guint64 parts_per_second = llround (pow (10, decimals));
  const guint64 parts = nearbyint (seconds * parts_per_second);
  const guint64 whole = parts / parts_per_second;
  const guint hours = whole / HOUR;
  const guint minutes = whole % HOUR / MINUTE;
  if (with_hours)
    g_snprintf (tick->label, sizeof tick->label, "%u:%02u", hours, minutes);
  else
    g_snprintf (tick->label, sizeof tick->label, "%u", minutes);

  const gsize used = strlen (tick->label);
  g_snprintf (tick->label + used, sizeof tick->label - used, ":%02u%s%.*u",
      (guint) (whole % MINUTE), decimals ? "." : "", decimals, (guint) (parts % parts_per_second));
}

void
spec_ticks_for_time (SpecTicks *ticks, gdouble from, gdouble to, gdouble length)
{
  const gboolean with_hours = to >= HOUR;
  const gboolean with_minutes = to >= 100;
  const gdouble spacing = TIME_SPACING * (with_hours ? 1.5 : 1);
  const gdouble step = round_time_step ((to - from) * spacing / length);
  gdouble values[SPEC_MAX_TICKS] = {0};
  ticks->unit = with_hours ? "h:min:s" : with_minutes ? "min:s" : "s";
  ticks->count = list_multiples (values, fmax (from, 0), to, step);
  for (guint i = 0; i < ticks->count; i++) {
    ticks->ticks[i].position = (values[i] - from) / (to - from);
    if (with_minutes)
      write_clock_time (&ticks->ticks[i], values[i], count_decimals (step), with_hours);
    else
      write_number (&ticks->ticks[i], values[i], count_decimals (step), "");
  }
}
