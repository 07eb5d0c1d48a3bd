#include "io/reader/times.h"

#include "engine/base/error.h"
#include "io/reader/decoder.h"

#define FIRST_YEAR 1970
#define LAST_YEAR 2200 /* nanoseconds in 64 bits end in 2262 */
#define FIRST_TWO_DIGIT_YEAR 70
#define FIELD_LETTERS "YymbdjHIpMSfsXz*%"

typedef struct {
  gint64 year, month, day, day_of_year, hour, minute, second, nanosecond;
  gint64 unix_seconds;
  gint64 zone;
  gboolean has_zone;
  const char *half_day; /* where AM or PM stands, which may be before the hour */
} Fields;

static gboolean
take_digits (const char **text, guint least, guint most, gint64 *value)
{
  guint count = 0;
  for (*value = 0; count < most && g_ascii_isdigit (**text); count++)
    *value = *value * 10 + (*(*text)++ - '0');
  return count >= least;
}

/* As an AudioMoth's first firmware writes Unix seconds. */
static gboolean
take_hexadecimal (const char **text, gint64 *value)
{
  guint count = 0;
  for (*value = 0; count < 8 && g_ascii_isxdigit (**text); count++)
    *value = *value * 16 + g_ascii_xdigit_value (*(*text)++);
  return count == 8 && !g_ascii_isxdigit (**text);
}

static gboolean
take_fraction (const char **text, gint64 *nanoseconds)
{
  const char *first = *text;
  for (gint64 weight = SPEC_SECOND / 10; g_ascii_isdigit (**text); weight /= 10)
    *nanoseconds += weight * (*(*text)++ - '0');
  return *text > first;
}

gboolean
spec_is_real_zone (gint64 zone)
{
  static const int others[] = {
      -930, -430, -330, -230, 330, 430, 530, 545, 630, 830, 845, 930, 1030, 1130, 1245, 1345};
  gboolean is_real = zone % SPEC_HOUR == 0 && zone >= -12 * SPEC_HOUR && zone <= 14 * SPEC_HOUR;
  for (guint i = 0; i < G_N_ELEMENTS (others); i++)
    is_real |= zone == others[i] / 100 * SPEC_HOUR + others[i] % 100 * SPEC_MINUTE;
  return is_real;
}

gboolean
spec_zone_take (const char **text, gint64 *zone)
{
  const char sign = g_ascii_toupper (**text);
  gint64 hours = 0;
  gint64 minutes = 0;
  if (sign != 'Z' && sign != '+' && sign != '-')
    return FALSE;
  ++*text;
  *zone = 0;
  if (sign == 'Z')
    return TRUE;
  if (!take_digits (text, 1, 2, &hours))
    return FALSE;
  /* A file's name may have a dash or an underscore for the colon, or a take in that place. */
  const gint64 unit = sign == '-' ? -SPEC_MINUTE : SPEC_MINUTE;
  const char *at = *text;
  const gboolean has_two_digits = (*at == '-' || *at == '_') && strspn (at + 1, "0123456789") == 2;
  const gint64 number = has_two_digits ? g_ascii_strtoll (at + 1, NULL, 10) : G_MAXINT;
  *text += *at == ':' || (number < 60 && spec_is_real_zone (unit * (hours * 60 + number)));
  take_digits (text, 0, 2, &minutes);
  *zone = unit * (hours * 60 + minutes);
  return hours <= 24 && minutes < 60;
}

gboolean
spec_zone_word_take (const char **text, gint64 *zone)
{
  static const struct {
    const char *word;
    double hours;
  } zones[] = {{"HST", -10}, {"AKST", -9}, {"AKDT", -8}, {"PST", -8}, {"PDT", -7}, {"MST", -7},
      {"MDT", -6}, {"CDT", -5}, {"EST", -5}, {"EDT", -4}, {"ADT", -3}, {"BRT", -3}, {"BST", 1},
      {"CET", 1}, {"MEZ", 1}, {"CEST", 2}, {"MESZ", 2}, {"EET", 2}, {"SAST", 2}, {"EEST", 3},
      {"MSK", 3}, {"AWST", 8}, {"HKT", 8}, {"SGT", 8}, {"JST", 9}, {"KST", 9}, {"ACST", 9.5},
      {"AEST", 10}, {"ACDT", 10.5}, {"AEDT", 11}, {"NZST", 12}, {"NZDT", 13}};
  for (guint i = 0; i < G_N_ELEMENTS (zones); i++) {
    const gsize length = strlen (zones[i].word);
    if (g_str_has_prefix (*text, zones[i].word) && !g_ascii_isalnum ((*text)[length])) {
      *text += length;
      *zone = (gint64) (zones[i].hours * 60) * SPEC_MINUTE;
      return TRUE;
    }
  }
  return FALSE;
}

/* macOS writes a narrow space that does not break before AM and PM, and others a wide one. */
static gboolean
take_space (const char **text)
{
  const gboolean is_space =
      **text == ' ' || g_str_has_prefix (*text, "\u202F") || g_str_has_prefix (*text, "\u00A0");
  if (is_space)
    *text = g_utf8_next_char (*text);
  return is_space;
}

gboolean
spec_half_day_take (const char **text, gint64 *hour)
{
  const char *at = *text;
  take_space (&at);
  const char half = g_ascii_toupper (*at);
  if (half != 'A' && half != 'P')
    return FALSE;
  at += at[1] == '.' ? 2 : 1;
  if (g_ascii_toupper (*at) != 'M' || g_ascii_isalnum (at[1]))
    return FALSE;
  *text = at + 1;
  if (*hour >= 1 && *hour <= 12)
    *hour = *hour % 12 + (half == 'P' ? 12 : 0);
  return TRUE;
}

gboolean
spec_month_take (const char **text, gint64 *month)
{
  static const char *const names[] = {"january", "february", "march", "april", "may", "june",
      "july", "august", "september", "october", "november", "december"};
  for (*month = 1; *month <= 12; ++*month) {
    const char *name = names[*month - 1];
    gsize length = 0;
    while (name[length] && name[length] == g_ascii_tolower ((*text)[length]))
      length++;
    if (length >= 3) {
      /* "Sept" is the only usual short form of more than three letters. */
      *text += !name[length] || (*month == 9 && length == 4) ? length : 3;
      return TRUE;
    }
  }
  return FALSE;
}

/* A number that `stands_alone`, with no other field next to it, needs no leading zero. */
static gboolean
take_field (const char **text, char letter, gboolean stands_alone, Fields *fields)
{
  const guint least = stands_alone ? 1 : 2;
  switch (letter) {
    case 'Y':
      return take_digits (text, 4, 4, &fields->year);
    case 'y':
      if (!take_digits (text, 2, 2, &fields->year))
        return FALSE;
      fields->year += fields->year < FIRST_TWO_DIGIT_YEAR ? 2000 : 1900;
      return TRUE;
    case 'm':
      return take_digits (text, least, 2, &fields->month);
    case 'b':
      return spec_month_take (text, &fields->month);
    case 'd':
      return take_digits (text, least, 2, &fields->day);
    case 'j':
      return take_digits (text, 3, 3, &fields->day_of_year) && fields->day_of_year <= 366;
    case 'H':
      return take_digits (text, least, 2, &fields->hour);
    case 'I':
      return take_digits (text, 1, 2, &fields->hour);
    case 'p':
      fields->half_day = *text;
      return spec_half_day_take (text, &(gint64){0});
    case 'M':
      return take_digits (text, least, 2, &fields->minute);
    case 'S':
      return take_digits (text, least, 2, &fields->second);
    case 'f':
      return take_fraction (text, &fields->nanosecond);
    case 's':
      fields->has_zone = TRUE;
      return take_digits (text, 9, 10, &fields->unix_seconds);
    case 'X':
      fields->has_zone = TRUE;
      return take_hexadecimal (text, &fields->unix_seconds);
    case 'z':
      fields->has_zone = TRUE;
      if (g_str_has_prefix (*text, "UTC") || g_str_has_prefix (*text, "GMT")) {
        *text += strlen ("UTC");
        if ((**text != '+' && **text != '-') || !g_ascii_isdigit ((*text)[1]))
          return TRUE;
      }
      return spec_zone_word_take (text, &fields->zone) || spec_zone_take (text, &fields->zone);
    default:
      return *(*text)++ == letter;
  }
}

static SpecTime
make_time (const Fields *fields)
{
  if (fields->year < FIRST_YEAR || fields->year > LAST_YEAR || fields->day_of_year < 1 ||
      fields->second > 60 || fields->unix_seconds > G_MAXUINT32)
    return SPEC_TIME_NOT_FOUND;
  g_autoptr (GDateTime) minute = g_date_time_new_utc (
      fields->year, fields->month, fields->day, fields->hour, fields->minute, 0);
  if (!minute)
    return SPEC_TIME_NOT_FOUND;
  const gint64 seconds = g_date_time_to_unix (minute) + (fields->day_of_year - 1) * 86400 +
      fields->second - fields->zone / SPEC_SECOND;
  return (SpecTime){
      (fields->unix_seconds ? fields->unix_seconds : seconds) * SPEC_SECOND + fields->nanosecond,
      !fields->has_zone, fields->zone};
}

static gboolean
is_inside_number (const char *text)
{
  return g_ascii_isdigit (text[-1]) && g_ascii_isdigit (*text);
}

/* Moves `text` past letters and digits. Where a field follows at once, the digits are that one's.
 */
static gboolean
skip_word (const char **text, gboolean precedes_field)
{
  const char *first = *text, *end = first;
  while (g_ascii_isalnum (*end))
    end++;
  while (precedes_field && end > first && g_ascii_isdigit (end[-1]))
    end--;
  *text = end;
  return end > first;
}

static gboolean
starts_with_number_field (const char *format)
{
  return format[0] == '%' && !strchr ("bpz*%", format[1]);
}

SpecTime
spec_time_parse (const char *text, const char *format)
{
  Fields fields = {.year = FIRST_YEAR, .month = 1, .day = 1, .day_of_year = 1};
  for (gboolean follows_number = FALSE; *format; format++) {
    const gboolean is_number = starts_with_number_field (format);
    gboolean fits;
    if (*format != '%') {
      fits = *format == ' ' ? take_space (&text) : *text++ == *format;
    } else {
      const gboolean precedes_number = starts_with_number_field (++format + 1);
      fits = *format == '*'
          ? skip_word (&text, precedes_number)
          : take_field (&text, *format, !follows_number && !precedes_number, &fields);
    }
    if (!fits)
      return SPEC_TIME_NOT_FOUND;
    follows_number = is_number;
  }
  if (is_inside_number (text))
    return SPEC_TIME_NOT_FOUND;
  if (fields.half_day)
    spec_half_day_take (&fields.half_day, &fields.hour);
  return make_time (&fields);
}

gboolean
spec_time_format_check (const char *format, GError **error)
{
  gboolean has_year = FALSE;
  for (const char *at = format; (at = strchr (at, '%')); at += 2) {
    if (!at[1] || !strchr (FIELD_LETTERS, at[1])) {
      spec_reader_refuse (spec_spell ("--time-format"), error, SPEC_READER_ERROR_OPTIONS,
          "has \"%.2s\", but its fields are %%Y %%y %%m %%b %%d %%j %%H %%I %%p %%M %%S %%f %%s "
          "%%X %%z %%*.",
          at);
      return FALSE;
    }
    has_year |= strchr ("YysX", at[1]) != NULL;
  }
  if (!has_year)
    spec_reader_refuse (spec_spell ("--time-format"), error, SPEC_READER_ERROR_OPTIONS,
        "needs a year (%%Y or %%y) or Unix seconds (%%s), as in %%Y%%m%%d_%%H%%M%%S.");
  return has_year;
}

SpecTime
spec_time_find (const char *text, const char *format, const char **start)
{
  for (const char *at = text; *at; at++) {
    if (at > text && is_inside_number (at))
      continue;
    const SpecTime found = spec_time_parse (at, format);
    if (found.time == SPEC_NO_UTC)
      continue;
    if (start)
      *start = at;
    return found;
  }
  return SPEC_TIME_NOT_FOUND;
}

SpecTime
spec_time_from_iso8601 (const char *text)
{
  static const char *const forms[] = {"%Y-%m-%dT%H:%M:%S.%f%z", "%Y-%m-%dT%H:%M:%S%z",
      "%Y-%m-%dT%H:%M:%S.%f", "%Y-%m-%dT%H:%M:%S", NULL};
  /* Some recorders write a space for the T. */
  g_autofree char *plain = g_strdelimit (g_strstrip (g_strdup (text)), " ", 'T');
  SpecTime found = SPEC_TIME_NOT_FOUND;
  for (const char *const *form = forms; *form && found.time == SPEC_NO_UTC; form++)
    found = spec_time_find (plain, *form, NULL);
  return found;
}

gint64
spec_utc_add (gint64 utc, gint64 nanoseconds)
{
  return utc == SPEC_NO_UTC || __builtin_add_overflow (utc, nanoseconds, &utc) ? SPEC_NO_UTC : utc;
}

gint64
spec_utc_add_samples (gint64 utc, gint64 samples, double rate)
{
  const gint64 time = spec_samples_to_time (samples, rate);
  return ABS (time) == G_MAXINT64 ? SPEC_NO_UTC : spec_utc_add (utc, time);
}
