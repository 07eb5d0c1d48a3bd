#include "io/reader/name-time.h"

#define DIGITS "0123456789"
#define FIELDS 6
#define FEWEST_DIGITS 12

/* The seconds since 1970 at which these years start. */
#define YEAR_2000 G_GINT64_CONSTANT (946684800)
#define YEAR_2040 G_GINT64_CONSTANT (2208988800)
#define YEAR_2100 G_GINT64_CONSTANT (4102444800)

static const char *const in_date[] = {"", "-", "_", ".", NULL};
static const char *const after_date[] = {
    "", "_", "-", "T", "$", " ", ".", "__", "--", "_T", "_-_", " - ", " at ", NULL};
static const char *const in_time[] = {"", "-", "_", ".", ":", "h", NULL};

/* A time in a name, such as 2024-05-01_12h00m30. `after` holds what follows each field but the
 * last, which there is "-", "-", "_", "h" and "m". */
typedef struct {
  const char *start;
  const char *end;
  char after[FIELDS][8];
  SpecNameTime found;
} Match;

/* `fields` are letters of a format. Digits that are joined in another way than dates and times are,
 * as in 2002-101210-0001, are no time. */
static gboolean
match_at (const char *text, const char *fields, Match *match)
{
  const gsize count = strlen (fields);
  *match = (Match){.start = text};
  char *format = match->found.format;
  for (gsize i = 0; i < count; i++) {
    const gsize digits = fields[i] == 'Y' ? 4 : 2;
    if (strspn (text, DIGITS) < digits)
      return FALSE;
    text += digits;
    const gsize length = i + 1 < count ? strcspn (text, DIGITS) : 0;
    if (length > (i == 2 ? strlen (" at ") : 1))
      return FALSE;
    memcpy (match->after[i], text, length);
    text += length;
    format = g_stpcpy (g_stpcpy (format, (char[]){'%', fields[i], '\0'}), match->after[i]);
  }
  match->end = text;

  char (*after)[8] = match->after;
  const char *after_minutes = *after[3] == 'h' ? "m" : after[3];
  if (!g_strv_contains (in_date, after[0]) || !g_str_equal (after[0], after[1]) ||
      !g_strv_contains (after_date, after[2]) || !g_strv_contains (in_time, after[3]) ||
      (!*after[2] && (*after[0] || *after[3])))
    return FALSE;
  if (count == FIELDS ? !g_str_equal (after[4], after_minutes)
                      : *text && *text == *after_minutes && g_ascii_isdigit (text[1]))
    return FALSE;
  match->found.time = spec_time_parse (match->start, match->found.format);
  return match->found.time.time != SPEC_NO_UTC && match->found.time.time < YEAR_2100 * SPEC_SECOND;
}

static gboolean
find (const char *name, const char *fields, Match *match)
{
  for (const char *at = name; *(at += strcspn (at, DIGITS)); at += strspn (at, DIGITS))
    if (match_at (at, fields, match))
      return TRUE;
  return FALSE;
}

/* A fraction is ".25", or milliseconds as in "_840". Returns the text after it. */
static const char *
take_fraction (const char *text, SpecTime *time)
{
  const gsize digits = *text ? strspn (text + 1, DIGITS) : 0;
  const gboolean fits =
      *text == '.' ? digits <= 6 || digits == 9 : (*text == '_' || *text == '-') && digits == 3;
  if (digits == 0 || !fits || (g_ascii_isalpha (text[digits + 1]) && text[digits + 1] != 'Z'))
    return text;
  for (gint64 i = 1, weight = SPEC_SECOND / 10; i <= (gint64) digits; i++, weight /= 10)
    time->time += weight * g_ascii_digit_value (text[i]);
  return text + 1 + digits;
}

/* A zone is "Z", "UTC", "UTC-5", "+10", "+1000" or "-05:00". A number after a dash is often a
 * take's, so it must be a whole zone, and the name must not use dashes to set its parts apart. Only
 * in ISO 8601's own form is "-05" enough. */
static void
take_zone (const char *text, char before_time, SpecTime *time)
{
  const char *word = text + (*text == '_' || *text == '-' || *text == ' ');
  const gboolean has_word = g_str_has_prefix (word, "UTC") || g_str_has_prefix (word, "GMT");
  const char *offset = has_word ? word + strlen ("UTC") : text;
  const char *end = offset;
  gint64 zone = 0;
  if (!spec_zone_take (&end, &zone)) {
    if (!has_word)
      return;
    end = offset;
    zone = 0;
  }
  const gsize length = end - offset;
  const gboolean is_real = ABS (zone) <= 14 * SPEC_HOUR && zone % (SPEC_HOUR / 4) == 0 &&
      (zone == 0 || ABS (zone) >= SPEC_HOUR);
  const gboolean is_plain = has_word || *offset == 'Z' ||
      (length >= strlen ("+10") &&
          (*offset == '+' ||
              (zone != 0 &&
                  (before_time == 'T' || (before_time != '-' && length >= strlen ("-0500"))))));
  if (is_real && is_plain && !g_ascii_isalnum (*end) && length != strlen ("+100"))
    *time = (SpecTime){time->time - zone, FALSE, zone};
}

/* SoundTraps write twelve digits, after their serial number and a dot. Without that, the digits may
 * also be a full year and no seconds, or any long number. */
static gboolean
is_soundtrap (const char *name, const Match *match)
{
  const gint64 seconds = match->found.time.time / SPEC_SECOND;
  const char *start = match->start;
  Match other;
  if (match->end - start != FEWEST_DIGITS)
    return FALSE;
  return (start - name >= 2 && start[-1] == '.' && g_ascii_isdigit (start[-2])) ||
      (seconds >= YEAR_2000 && seconds < YEAR_2040 && !match_at (start, "YmdHM", &other));
}

static SpecNameTime
find_usual (const char *name)
{
  static const char *const unsure_orders[] = {"dmYHMS", "mdYHMS", "dmyHMS", "mdyHMS", NULL};
  guint digits = 0;
  for (const char *at = name; *at; at++)
    digits += g_ascii_isdigit (*at);
  const SpecNameTime none = {.time = SPEC_TIME_NOT_FOUND};
  if (digits < FEWEST_DIGITS)
    return none;

  Match match;
  gboolean is_sure = FALSE;
  if (find (name, "YmdHMS", &match)) {
    is_sure = TRUE;
  } else if (find (name, "ymdHMS", &match)) {
    is_sure = is_soundtrap (name, &match);
  } else if (find (name, "YmdHM", &match)) {
    /* 20240501_1200 may be a date and a take. */
    is_sure = *match.after[2] == 'T' || (*match.after[3] && *match.after[3] != '_');
  } else {
    const char *const *order = unsure_orders;
    while (*order && !find (name, *order, &match))
      order++;
    if (!*order)
      return none;
  }
  const gboolean has_seconds = g_str_has_suffix (match.found.format, "S");
  if (is_sure)
    take_zone (has_seconds ? take_fraction (match.end, &match.found.time) : match.end,
        *match.after[2], &match.found.time);
  match.found.is_unsure = !is_sure;
  g_strlcpy (match.found.prefix, name, MIN ((gsize) (match.start - name + 1), sizeof none.prefix));
  return match.found;
}

gboolean
spec_is_time_format (const char *format)
{
  return format && *format && !g_str_equal (format, "none");
}

SpecNameTime
spec_name_find_time (const char *path, const char *format)
{
  const char *slash = strrchr (path, '/');
  const char *name = slash && !(format && strchr (format, '/')) ? slash + 1 : path;
  if (!format)
    return find_usual (name);
  return (SpecNameTime){
      .time = spec_is_time_format (format) ? spec_time_find (name, format) : SPEC_TIME_NOT_FOUND};
}

gboolean
spec_name_looks_numbered (const SpecNameTime *self)
{
  return self->time.time % SPEC_DAY < SPEC_HOUR;
}
