/* Chooses round values along an axis, and labels them. */
#include <math.h>
#include <string.h>

#include "gst/view/scene.h"

/* The least distances between ticks, in units of the text's height. */
#define TIGHT_SPACING 1.25
#define ROOMY_SPACING 2.8
#define MINOR_SPACING 0.2

#define MAX_LEVEL_STEPS 10

/* A tolerance, as a share of a step or an axis, so that rounding cannot lose the end ticks. */
#define SLACK 1e-6

static void
start_ticks (SpecTicks *ticks, const char *name, const char *unit)
{
  g_strlcpy (ticks->name, name, sizeof ticks->name);
  ticks->unit = unit;
  ticks->count = 0;
}

/* The smallest of 1, 2 and 5 times a power of ten that reaches `least`. */
static gdouble
round_step (gdouble least)
{
  const gdouble power = pow (10, floor (log10 (least)));
  const gdouble digit = least / power - SLACK;
  return power * (digit <= 1 ? 1 : digit <= 2 ? 2 : digit <= 5 ? 5 : 10);
}

/* The decimals that tell the multiples of `step` apart. */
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

/* Puts ticks on the multiples of `step` from `from` to the axis's end, labelled in `unit`s. */
static void
add_multiples (SpecTicks *ticks, const SpecPlotAxis *axis, gdouble from, gdouble step, gdouble unit)
{
  gdouble values[SPEC_MAX_TICKS] = {0};
  ticks->count = list_multiples (values, from, axis->high, step);
  for (guint i = 0; i < ticks->count; i++) {
    ticks->ticks[i].position = spec_axis_get_position (axis, values[i]);
    write_number (&ticks->ticks[i], values[i] / unit, count_decimals (step / unit), "");
  }
}

void
spec_ticks_for_levels (SpecTicks *ticks, gdouble low, gdouble high, gdouble length)
{
  const gdouble steps = fmin (length / get_upright_spacing (length), MAX_LEVEL_STEPS);
  const SpecPlotAxis axis = {SPEC_SCALE_LINEAR, .low = low, .high = high};
  start_ticks (ticks, "Level", "dB");
  add_multiples (ticks, &axis, low, round_step ((high - low) / steps), 1);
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
  const gdouble step = round_step (axis->high - spec_axis_get_frequency (axis, 1 - spacing));
  add_multiples (ticks, axis, axis->low, step, choose_frequency_unit (ticks, axis, step));
}

/* Adds a tick with no label where it lies on the axis and `spacing` or more from all earlier ones.
 * Returns NULL where it does not. */
static SpecTick *
offer_tick (SpecTicks *ticks, const SpecPlotAxis *axis, gdouble hz, gdouble spacing)
{
  const gdouble position = spec_axis_get_position (axis, hz);
  if (position < -SLACK || position > 1 + SLACK || ticks->count == SPEC_MAX_TICKS)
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
  write_number (tick, hz, decimals, prefixes[thousands]);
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
  start_ticks (ticks, "Filterbank row", NULL);
  add_multiples (ticks, axis, 0, round_step (fmax (least, 1)), 1);
}

void
spec_ticks_for_frequency (SpecTicks *ticks, const SpecPlotAxis *axis, gdouble length)
{
  const gboolean wide = axis->high >= 8 * axis->low;
  const gboolean octaves =
      axis->marks == SPEC_MARKS_OCTAVES || axis->marks == SPEC_MARKS_THIRD_OCTAVES;
  start_ticks (ticks, "Frequency", "Hz");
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

/* The time axis. */

/* In units of the text's height. */
#define TIME_SPACING 5.5
#define DATE_SPACING 7.5
/* A tick may lie this far beyond an end, about a pixel. The last frame of 10 s of audio may end a
 * little before 10 s, and the axis should still say 10. */
#define END_TOLERANCE 0.06

/* An axis that ends earlier than this many seconds is labelled in ms. */
#define SHORTEST_IN_SECONDS 0.095

#define MINUTE 60
#define HOUR 3600
#define DAY 86400
#define MONTH (30.0 * DAY)

/* GDate counts days from Monday, 1 January of the year 1, which is day 1. */
#define JULIAN_DAY_OF_1970 719163
#define JULIAN_DAY_OF_9999 3651695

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

typedef enum {
  CLOCK_MINUTES,
  CLOCK_HOURS,
  CLOCK_TIME_OF_DAY,
} ClockFormat;

/* A time of day leaves out the seconds where the ticks are whole minutes apart. */
static void
write_clock_time (SpecTick *tick, gdouble seconds, gdouble step, ClockFormat format)
{
  const gint decimals = count_decimals (step);
  const guint64 parts_per_second = llround (pow (10, decimals));
  const guint64 parts = nearbyint (seconds * parts_per_second);
  const guint64 whole = parts / parts_per_second;
  const guint hours = whole / HOUR;
  const guint minutes = whole % HOUR / MINUTE;
  if (format == CLOCK_TIME_OF_DAY)
    g_snprintf (tick->label, sizeof tick->label, "%02u:%02u", hours % 24, minutes);
  else if (format == CLOCK_HOURS)
    g_snprintf (tick->label, sizeof tick->label, "%u:%02u", hours, minutes);
  else
    g_snprintf (tick->label, sizeof tick->label, "%u", minutes);
  if (format == CLOCK_TIME_OF_DAY && step >= MINUTE)
    return;

  const gsize used = strlen (tick->label);
  g_snprintf (tick->label + used, sizeof tick->label - used, ":%02u%s%.*u",
      (guint) (whole % MINUTE), decimals ? "." : "", decimals, (guint) (parts % parts_per_second));
}

/* Puts ticks without labels on the multiples of `step` that are not negative. */
static void
place_ticks (SpecTicks *ticks, gdouble values[SPEC_MAX_TICKS], gdouble from, gdouble to,
    gdouble step, gdouble length)
{
  const gdouble tolerance = (to - from) * END_TOLERANCE / length;
  ticks->count = list_multiples (values, fmax (from - tolerance, 0), to + tolerance, step);
  for (guint i = 0; i < ticks->count; i++)
    ticks->ticks[i].position = (values[i] - from) / (to - from);
}

void
spec_ticks_for_time (SpecTicks *ticks, gdouble from, gdouble to, gdouble length)
{
  const gdouble last = to + (to - from) * END_TOLERANCE / length;
  const gboolean with_hours = last >= HOUR;
  const gboolean with_minutes = to >= 100;
  const gdouble spacing = TIME_SPACING * (with_hours ? 1.5 : 1);
  const gdouble step = round_time_step ((to - from) * spacing / length);
  gdouble values[SPEC_MAX_TICKS] = {0};
  const gdouble per_second = from >= 0 && to < SHORTEST_IN_SECONDS ? 1000 : 1;
  start_ticks (ticks, "Time",
      with_hours           ? "h:min:s"
          : with_minutes   ? "min:s"
          : per_second > 1 ? "ms"
                           : "s");
  place_ticks (ticks, values, from, to, step, length);
  for (guint i = 0; i < ticks->count; i++) {
    if (with_minutes)
      write_clock_time (
          &ticks->ticks[i], values[i], step, with_hours ? CLOCK_HOURS : CLOCK_MINUTES);
    else
      write_number (
          &ticks->ticks[i], values[i] * per_second, count_decimals (step * per_second), "");
  }
}

/* An axis of dates. Its times count seconds from the midnight that begins Julian day `day`, so that
 * a double holds them to the nanosecond. */
typedef struct {
  gdouble day;
  gdouble from;
  gdouble to;
} Calendar;

static GDate
find_date (const Calendar *calendar, gdouble seconds)
{
  const gdouble day = calendar->day + floor (seconds / DAY);
  GDate date;
  g_date_clear (&date, 1);
  g_date_set_julian (&date, CLAMP (day, 1, JULIAN_DAY_OF_9999));
  return date;
}

/* `fields` is 1 for the year alone, 2 with the month, and 3 with the day. */
static void
write_date (char *text, gsize size, const GDate *date, guint fields)
{
  g_snprintf (text, MIN (size, 2 + 3 * fields), "%04u-%02u-%02u", g_date_get_year (date),
      g_date_get_month (date), g_date_get_day (date));
}

/* The axis's name tells the first day, and each midnight tells the next. */
static void
add_times_of_day (SpecTicks *ticks, const Calendar *calendar, gdouble step, gdouble length)
{
  const GDate first = find_date (calendar, calendar->from);
  const gboolean one_day = calendar->to <= DAY + (calendar->to - calendar->from) / length;
  char day[16];
  write_date (day, sizeof day, &first, 3);
  g_snprintf (ticks->name, sizeof ticks->name, "Time %s %s", one_day ? "on" : "from", day);

  gdouble values[SPEC_MAX_TICKS] = {0};
  place_ticks (ticks, values, calendar->from, calendar->to, step, length);
  for (guint i = 0; i < ticks->count; i++) {
    SpecTick *tick = &ticks->ticks[i];
    const GDate date = find_date (calendar, values[i] + step / 2);
    if (!one_day && fabs (remainder (values[i], DAY)) < step / 2)
      write_date (tick->label, sizeof tick->label, &date, 3);
    else
      write_clock_time (tick, values[i], step, CLOCK_TIME_OF_DAY);
  }
}

static void
offer_date (SpecTicks *ticks, const Calendar *calendar, const GDate *date, guint fields)
{
  const gdouble seconds = (g_date_get_julian (date) - calendar->day) * DAY;
  const gdouble position = (seconds - calendar->from) / (calendar->to - calendar->from);
  if (position < -SLACK || position > 1 + SLACK || ticks->count == SPEC_MAX_TICKS)
    return;
  SpecTick *tick = &ticks->ticks[ticks->count++];
  tick->position = position;
  write_date (tick->label, sizeof tick->label, date, fields);
}

/* Steps of whole weeks fall on Mondays. */
static void
add_days (SpecTicks *ticks, const Calendar *calendar, guint step)
{
  const GDate last = find_date (calendar, calendar->to + DAY);
  GDate date = find_date (calendar, calendar->from);
  if (step % 7 == 0)
    g_date_subtract_days (&date, g_date_get_weekday (&date) - G_DATE_MONDAY);
  for (; g_date_compare (&date, &last) <= 0; g_date_add_days (&date, step))
    offer_date (ticks, calendar, &date, 3);
}

static void
add_months (SpecTicks *ticks, const Calendar *calendar, gdouble least)
{
  const guint step = least <= 3 ? ceil (least)
      : least <= 6              ? 6
                                : 12 * round_step (fmax (least / 12, 1));
  const GDate last = find_date (calendar, calendar->to + DAY);
  GDate date = find_date (calendar, calendar->from);
  g_date_set_day (&date, 1);
  for (; g_date_compare (&date, &last) <= 0; g_date_add_months (&date, 1))
    if ((12 * g_date_get_year (&date) + g_date_get_month (&date) - 1) % step == 0)
      offer_date (ticks, calendar, &date, step >= 12 ? 1 : 2);
}

void
spec_ticks_for_dates (SpecTicks *ticks, gint64 origin, gdouble from, gdouble to, gdouble length)
{
  const gint64 origin_day = origin / (DAY * (gint64) GST_SECOND);
  const gdouble into_day = (gdouble) (origin - origin_day * DAY * (gint64) GST_SECOND) / GST_SECOND;
  const gdouble days = floor ((into_day + from) / DAY);
  const gdouble shift = into_day - days * DAY;
  const Calendar calendar = {JULIAN_DAY_OF_1970 + origin_day + days, from + shift, to + shift};

  const gdouble per_em = (to - from) / length;
  const gdouble least = per_em * DATE_SPACING;
  start_ticks (ticks, "Date", "UTC");
  if (least <= DAY / 2.0) {
    /* Fractions of a second make the labels longer. */
    const gdouble spacing = least < 0.5 ? 1.3 * least : least;
    add_times_of_day (ticks, &calendar, round_time_step (spacing), length);
  } else if (least <= 14 * DAY) {
    const gdouble least_days = ceil (least / DAY);
    add_days (ticks, &calendar, least_days <= 4 ? least_days : least_days <= 7 ? 7 : 14);
  } else {
    add_months (ticks, &calendar, per_em * TIME_SPACING / MONTH);
  }
}
