#include "gst/view/time-ticks.h"

#include <math.h>
#include <string.h>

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
    return spec_ticks_round_step (least);
  for (guint i = 0; i < G_N_ELEMENTS (clock_steps); i++)
    if (clock_steps[i] >= least)
      return clock_steps[i];
  return DAY * spec_ticks_round_step (least / DAY);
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
  const gint decimals = spec_ticks_count_decimals (step);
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
  ticks->count =
      spec_ticks_list_multiples (values, fmax (from - tolerance, 0), to + tolerance, step);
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
  spec_ticks_start (ticks, "Time",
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
      spec_tick_write_number (&ticks->ticks[i], values[i] * per_second,
          spec_ticks_count_decimals (step * per_second), "");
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
  if (position < -SPEC_TICK_SLACK || position > 1 + SPEC_TICK_SLACK ||
      ticks->count == SPEC_MAX_TICKS)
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
                                : 12 * spec_ticks_round_step (fmax (least / 12, 1));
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
  spec_ticks_start (ticks, "Date", "UTC");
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
