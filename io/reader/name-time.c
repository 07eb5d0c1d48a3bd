#include "io/reader/name-time.h"

#define DIGITS "0123456789"
#define FIELDS 6
#define FEWEST_DIGITS 11
#define SOUNDTRAP_DIGITS 12

/* The seconds since 1970 at which these years start. */
#define YEAR_2000 G_GINT64_CONSTANT (946684800)
#define YEAR_2040 G_GINT64_CONSTANT (2208988800)
#define YEAR_2100 G_GINT64_CONSTANT (4102444800)

static const char *const in_date[] = {"", "-", "_", ".", NULL};
static const char *const after_date[] = {
    "", "_", "-", "T", "t", "$", " ", ".", "__", "--", "_T", "_-_", " - ", " at ", NULL};
static const char *const in_time[] = {"", "-", "_", ".", ":", "h", NULL};

/* A time in a name, such as 2024-05-01_12h00m30. `after` holds what follows each field but the
 * last, which there is "-", "-", "_", "h" and "m". */
typedef struct {
  const char *start;
  const char *end;
  char after[FIELDS][8];
  SpecNameTime found;
} Match;

/* Whether the number that ends at `end` goes on with decimals or a unit, as a position or a
 * frequency does. A dot that starts the file's ending, as in .3gp, is no decimal point. */
static gboolean
is_quantity (const char *end)
{
  const char *unit = end + (*end == ' ' || *end == '_');
  return g_ascii_isalnum (*end) ||
      (*end == '.' && g_ascii_isdigit (end[1]) && strchr (end + 1, '.')) ||
      g_str_has_prefix (unit, "dB") ||
      g_str_has_prefix (unit + (*unit && strchr ("kMG", *unit)), "Hz");
}

/* A fraction is ".25", or milliseconds as in "_840". Moves `text` past it, and returns it. */
static gint64
take_fraction (const char **text, SpecNameTime *found)
{
  const char point = **text;
  const gsize digits = point ? strspn (*text + 1, DIGITS) : 0;
  const gboolean fits =
      point == '.' ? digits <= 6 || digits == 9 : (point == '_' || point == '-') && digits == 3;
  const char *end = *text + 1 + digits;
  if (digits == 0 || !fits || (is_quantity (end) && *end != 'Z'))
    return 0;
  found->is_decimal = point == '.' && digits >= 3;
  found->fraction_unit = SPEC_SECOND;
  for (gsize i = 0; i < digits; i++)
    found->fraction_unit /= 10;
  const gint64 fraction = found->fraction_unit * g_ascii_strtoll (*text + 1, NULL, 10);
  *text = end;
  return fraction;
}

/* Moves `text` past AM or PM, makes the format fit, and returns what that adds to the time. */
static gint64
take_half_day (const char **text, const char *hour_text, Match *match)
{
  const gboolean is_set_apart = **text == '_' || **text == '-';
  const char *end = *text + is_set_apart;
  const gint64 stated = g_ascii_strtoll ((char[]){hour_text[0], hour_text[1], '\0'}, NULL, 10);
  gint64 hour = stated;
  if (!spec_half_day_take (&end, &hour))
    return 0;
  /* 120000_AM may also be noon, and a radio's mode. */
  if (is_set_apart && !*match->after[3] && hour < 12) {
    if (hour == stated)
      return 0;
    match->found.is_unsure = TRUE;
  }
  *strchr (match->found.format, 'H') = 'I';
  *text = end;
  return (hour - stated) * SPEC_HOUR;
}

/* Zones look like Z, UTC, UTC-5, +10, +1000 or -05:00, and may be set apart, as in _-0400 or
 * (UTC+1). A number after a lone dash may also be a take or the recording's end, unless the time
 * has ISO 8601's T. Two digits are likelier a take or a gain, unless a plus joins them to the time.
 */
static void
take_zone (const char *text, gboolean is_iso, SpecNameTime *found)
{
  const char *word = text + strspn (text, "-_ ([");
  const gboolean has_word = (g_str_has_prefix (word, "UTC") || g_str_has_prefix (word, "GMT")) &&
      !g_ascii_isalnum (word[3]);
  const char *sign = has_word ? word + strlen ("UTC") : text + strspn (text, "_ ([");
  const gsize digits = *text == '+' || *text == '-' ? strspn (text + 1, DIGITS) : 0;
  if (digits > 0 && (*text == '-' || digits <= 2) && text[1 + digits] != ':')
    found->signed_number = g_ascii_strtoll (text, NULL, 10);
  const char *end = sign;
  gint64 zone = 0;
  const gboolean is_read = spec_zone_take (&end, &zone);
  const gsize length = end - sign;
  const gboolean is_real = is_read && spec_is_real_zone (zone) &&
      !(length == 1 ? g_ascii_isalnum (*end) : is_quantity (end));
  const gboolean follows_dash = *text == '-';

  gboolean is_taken;
  if (has_word) {
    is_taken = is_real || !(*sign && strchr ("+-", *sign) && g_ascii_isdigit (sign[1]));
    zone = is_real ? zone : 0;
    found->is_zone_unsure = !is_taken;
  } else if (!is_real || (follows_dash && zone == 0)) {
    return;
  } else if (length >= strlen ("+1000")) {
    is_taken = TRUE;
    found->is_zone_unsure = follows_dash && !is_iso && sign[3] != ':';
  } else {
    const gboolean is_short = length <= strlen ("+10");
    is_taken = is_short && length != strlen ("+1") && sign == text && !follows_dash;
    found->is_zone_unsure = is_short && !is_taken && (is_iso || !follows_dash);
  }
  if (is_taken)
    found->time = (SpecTime){found->time.time - zone, FALSE, zone};
}

/* `fields` are letters of a format. Digits that are joined in another way than dates and times are,
 * as in 2002-101210-0001, are no time. */
static gboolean
match_at (const char *text, const char *fields, Match *match)
{
  const gsize count = strlen (fields);
  *match = (Match){.start = text};
  SpecNameTime *found = &match->found;
  char *format = found->format;
  const char *hour = NULL;
  for (gsize i = 0; i < count; i++) {
    const gsize most = fields[i] == 'Y' ? 4 : 2, digits = MIN (strspn (text, DIGITS), most);
    if (digits < (fields[i] == 'H' ? 1 : most))
      return FALSE;
    hour = fields[i] == 'H' ? text : hour;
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
  const gint64 fraction = count == FIELDS ? take_fraction (&text, found) : 0;
  const gint64 half_day = take_half_day (&text, hour, match);
  found->time = spec_time_parse (match->start, found->format);
  if (found->time.time == SPEC_NO_UTC || found->time.time >= YEAR_2100 * SPEC_SECOND)
    return FALSE;
  found->time.time += fraction + half_day;
  take_zone (text, *after[2] == 'T', found);
  return TRUE;
}

static gboolean
find (const char *name, const char *fields, Match *match)
{
  for (const char *at = name; *(at += strcspn (at, DIGITS)); at += strspn (at, DIGITS))
    if (match_at (at, fields, match))
      return TRUE;
  return FALSE;
}

/* SoundTraps write twelve digits, after their serial number and a dot. Without that, the digits may
 * also be a full year and no seconds, or any long number. */
static gboolean
is_soundtrap (const char *name, const Match *match)
{
  const gint64 seconds = match->found.time.time / SPEC_SECOND;
  const char *start = match->start;
  Match other;
  if (match->end - start != SOUNDTRAP_DIGITS)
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
  match.found.is_unsure |= !is_sure;
  match.found.offset = match.start - name;
  return match.found;
}

gboolean
spec_is_time_format (const char *format)
{
  return format && *format && !g_str_equal (format, "none");
}

/* AM or PM after the time counts even if the format leaves it out, but not in 120000_AM. */
static SpecNameTime
find_formatted (const char *name, const char *format)
{
  static const char *const endings[] = {"_%p", "-%p", "%p", "", NULL};
  SpecTime time = SPEC_TIME_NOT_FOUND;
  const char *start = name;
  for (const char *const *ending = endings + (strstr (format, "%H%M") ? 2 : 0);
       spec_is_time_format (format) && *ending && time.time == SPEC_NO_UTC; ending++) {
    g_autofree char *longer = g_strconcat (format, *ending, NULL);
    time = spec_time_find (name, longer, &start);
  }
  return (SpecNameTime){
      .time = time, .offset = start - name, .is_fraction_sure = strstr (format, "%f") != NULL};
}

SpecNameTime
spec_name_find_time (const char *path, const char *format)
{
  const char *slash = strrchr (path, '/');
  const char *name = slash && !(format && strchr (format, '/')) ? slash + 1 : path;
  SpecNameTime found = format ? find_formatted (name, format) : find_usual (name);
  found.offset += name - path;
  return found;
}

gboolean
spec_name_looks_numbered (const SpecNameTime *self)
{
  return self->time.time % SPEC_DAY < SPEC_HOUR && !strchr (self->format, 'I');
}
