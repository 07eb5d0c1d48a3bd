#include "io/reader/name-time.h"

#define DIGITS "0123456789"
#define FIELDS 6
#define FEWEST_DIGITS 10
#define SOUNDTRAP_DIGITS 12

/* The seconds since 1970 at which these years start. */
#define YEAR_2000 G_GINT64_CONSTANT (946684800)
#define YEAR_2040 G_GINT64_CONSTANT (2208988800)
#define YEAR_2100 G_GINT64_CONSTANT (4102444800)

/* Ten digits are taken for Unix seconds only from 2008 to 2033, since many IDs are as long. */
#define FIRST_UNIX_TIME 1200000000
#define LAST_UNIX_TIME 2000000000

static const char *const in_date[] = {"", "-", "_", ".", NULL};
static const char *const after_date[] = {
    "", "_", "-", "T", "t", "$", " ", ".", "__", "--", "_T", "_-_", " - ", " at ", NULL};
static const char *const in_time[] = {"", "-", "_", ".", ":", "h", NULL};

/* A time in a name, such as 2024-05-01_12h00m30. `after` holds what follows each field but the
 * last, which there is "-", "-", "_", "h" and "m". */
typedef struct {
  const char *start;
  const char *end;
  const char *hour;
  char after[FIELDS][32];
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

/* A fraction is ".25", or milliseconds as in "_840", or three or six digits that follow at once.
 * Moves `text` past it, and returns it. */
static gint64
take_fraction (const char **text, SpecNameTime *found)
{
  const char point = **text;
  const char *first = *text + (point && strchr ("._-", point));
  const gsize digits = strspn (first, DIGITS);
  const gboolean fits =
      point == '.' ? digits <= 6 || digits == 9 : digits == 3 || (digits == 6 && first == *text);
  const char *end = first + digits;
  if (digits == 0 || !fits || (is_quantity (end) && *end != 'Z'))
    return 0;
  found->is_decimal = point == '.' && digits >= 3;
  found->fraction_unit = SPEC_SECOND;
  for (gsize i = 0; i < digits; i++)
    found->fraction_unit /= 10;
  const gint64 fraction = found->fraction_unit * g_ascii_strtoll (first, NULL, 10);
  *text = end;
  return fraction;
}

/* Moves `text` past AM or PM, makes the format fit, and returns what that adds to the time. */
static gint64
take_half_day (const char **text, Match *match)
{
  const gboolean is_set_apart = **text == '_' || **text == '-';
  const char *end = *text + is_set_apart;
  const gint64 stated = g_ascii_strtoll ((char[]){match->hour[0], match->hour[1], '\0'}, NULL, 10);
  gint64 hour = stated;
  if (!spec_half_day_take (&end, &hour))
    return 0;
  /* 120000_AM may also be noon, and a radio's mode. */
  if (is_set_apart && !*match->after[3] && hour < 12) {
    if (hour == stated)
      return 0;
    match->found.is_unsure = TRUE;
  }
  strstr (match->found.format, "%H")[1] = 'I';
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

/* Moves `text` past the fields and what is between them, and writes the format that reads them.
 * `fields` are letters of a format. */
static gboolean
take_fields (const char **text, const char *fields, Match *match)
{
  char *format = match->found.format;
  for (gsize i = 0; fields[i]; i++) {
    const gboolean is_word = fields[i] == 'b';
    const gsize most = fields[i] == 'Y' ? 4 : is_word ? 3 : 2;
    const gsize width = MIN (is_word ? strcspn (*text, DIGITS) : strspn (*text, DIGITS), most);
    if (width < (fields[i] == 'H' ? 1 : most))
      return FALSE;
    match->hour = fields[i] == 'H' ? *text : match->hour;
    *text += width;
    const gsize length = !fields[i + 1] ? 0
        : fields[i + 1] == 'b'          ? strspn (*text, "-_. ")
                                        : strcspn (*text, DIGITS "%");
    if (length > (i == 2 ? sizeof match->after[i] - 1 : 1))
      return FALSE;
    memcpy (match->after[i], *text, length);
    *text += length;
    format = g_stpcpy (g_stpcpy (format, (char[]){'%', fields[i], '\0'}), match->after[i]);
  }
  return TRUE;
}

/* Digits that are joined in another way than dates and times are, as in 2002-101210-0001, are no
 * time. A date may be in the names of folders, but the time of day is in the file's. */
static gboolean
is_joined_like_time (const Match *match, gboolean has_seconds)
{
  const char *date = match->after[0], *between = match->after[2], *time = match->after[3];
  const char *after_minutes = *time == 'h' ? "m" : time, *end = match->end;
  const gboolean is_in_folder = strchr (between, '/') != NULL;
  return (g_strv_contains (in_date, date) || (*date == '/' && is_in_folder) ||
             (*date == ' ' && strstr (match->found.format, "%b"))) &&
      g_str_equal (date, match->after[1]) &&
      (is_in_folder || g_strv_contains (after_date, between)) && g_strv_contains (in_time, time) &&
      (*between || !(*date || *time)) && !strchr (end, '/') &&
      (has_seconds ? g_str_equal (match->after[4], after_minutes)
                   : !(*end && *end == *after_minutes && g_ascii_isdigit (end[1])));
}

static void
make_doubtful (SpecNameTime *found)
{
  found->is_unsure = found->needs_folder = TRUE;
}

/* Whether digits follow before the file's ending. */
static gboolean
has_more_digits (const char *text)
{
  return strchr (text + strcspn (text, DIGITS), '.') != NULL;
}

static gboolean
match_at (const char *text, const char *fields, Match *match)
{
  const gboolean has_seconds = strlen (fields) == FIELDS;
  *match = (Match){.start = text, .end = text};
  SpecNameTime *found = &match->found;
  if (!take_fields (&match->end, fields, match) || !is_joined_like_time (match, has_seconds))
    return FALSE;

  text = match->end;
  const gboolean is_joined = has_seconds && strchr (fields, 'Y') && g_ascii_isdigit (*text);
  const gint64 fraction = has_seconds ? take_fraction (&text, found) : 0;
  if (is_joined && found->fraction_unit)
    g_strlcat (found->format, "%f", sizeof found->format);
  const gint64 half_day = take_half_day (&text, match);
  found->time = spec_time_parse (match->start, found->format);
  if (found->time.time == SPEC_NO_UTC || found->time.time >= YEAR_2100 * SPEC_SECOND)
    return FALSE;
  found->time.time += (is_joined ? 0 : fraction) + half_day;
  found->looks_numbered = found->time.time % SPEC_DAY < SPEC_HOUR && !strstr (found->format, "%I");

  const char *between = match->after[2];
  const gboolean is_one_number = !*match->after[3];
  take_zone (text, *between == 'T', found);
  if (strchr (between, '/')) {
    /* Any files may lie in a folder that is named after a day. */
    if (between[1] || !has_seconds || (found->time.is_local && has_more_digits (text)) ||
        (is_one_number && (found->looks_numbered || is_joined)))
      make_doubtful (found);
    found->needs_folder |= is_one_number;
  } else if (is_joined && is_one_number && *between && *between != 'T') {
    /* 20240501_145500000 may be a date and a frequency. */
    make_doubtful (found);
  }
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

/* `name` may be a whole path. */
static gboolean
find_date_and_time (const char *name, Match *match)
{
  static const char *const unsure_orders[] = {
      "dmYHMS", "mdYHMS", "dmyHMS", "mdyHMS", "dbyHMS", "dbYHM", NULL};
  guint digits = 0;
  for (const char *at = name; *at; at++)
    digits += g_ascii_isdigit (*at);
  if (digits < FEWEST_DIGITS)
    return FALSE;

  gboolean is_sure = FALSE;
  if (find (name, "YmdHMS", match) || find (name, "dbYHMS", match) ||
      find (name, "YbdHMS", match)) {
    is_sure = TRUE;
  } else if (find (name, "ymdHMS", match)) {
    is_sure = is_soundtrap (name, match);
  } else if (find (name, "YmdHM", match)) {
    /* 20240501_1200 may be a date and a take. */
    is_sure = *match->after[2] == 'T' || (*match->after[3] && *match->after[3] != '_');
  } else {
    const char *const *order = unsure_orders;
    while (*order && !find (name, *order, match))
      order++;
    if (!*order)
      return FALSE;
  }
  match->found.is_unsure |= !is_sure;
  /* Folders and files that are both numbered pass for short dates. */
  match->found.needs_folder |= !is_sure && strchr (match->found.format, '/');
  return TRUE;
}

static gboolean
match_unix_time (const char *text, const char *format, Match *match)
{
  *match = (Match){.start = text, .found.time = spec_time_parse (text, format)};
  g_strlcpy (match->found.format, format, sizeof match->found.format);
  make_doubtful (&match->found);
  const gint64 seconds = match->found.time.time / SPEC_SECOND;
  return seconds >= FIRST_UNIX_TIME && seconds < LAST_UNIX_TIME;
}

/* Unix seconds or milliseconds, or an AudioMoth's seconds in eight hexadecimal capitals. */
static gboolean
find_unix_time (const char *name, Match *match)
{
  for (const char *at = name; *(at += strcspn (at, DIGITS)); at += strspn (at, DIGITS)) {
    const gsize digits = strspn (at, DIGITS);
    if ((digits == 10 &&
            (match_unix_time (at, "%s.%f", match) || match_unix_time (at, "%s", match))) ||
        (digits == 13 && match_unix_time (at, "%s%f", match)))
      return TRUE;
    if (strspn (at, DIGITS "ABCDEF") == 8 && at[8] == '.' &&
        (at == name || !g_ascii_isalnum (at[-1])) && match_unix_time (at, "%X", match)) {
      match->found.looks_numbered = digits == 8;
      return TRUE;
    }
  }
  return FALSE;
}

static SpecNameTime
find_usual (const char *name, const char *path)
{
  const SpecNameTime none = {.time = SPEC_TIME_NOT_FOUND};
  /* Seven short codes, as the data set RAVDESS has, would pass for a time in many ways. */
  if (g_pattern_match_simple ("0?-0?-0?-0?-0?-0?-??.*", name))
    return none;

  Match match;
  if (find_date_and_time (name, &match))
    match.found.offset = match.start - name;
  else if (find_date_and_time (path, &match))
    match.found.offset = 0;
  else if (find_unix_time (name, &match))
    match.found.offset = match.start - name;
  else
    return none;
  return match.found;
}

gboolean
spec_is_time_format (const char *format)
{
  return format && *format && !g_str_equal (format, "none");
}

static const char *
get_name (const char *path)
{
  const char *slash = strrchr (path, '/');
  return slash ? slash + 1 : path;
}

/* AM or PM after the time counts even if the format leaves it out, but not in 120000_AM. */
static SpecNameTime
find_formatted (const char *path, const char *format)
{
  static const char *const endings[] = {"_%p", "-%p", "%p", "", NULL};
  SpecTime time = SPEC_TIME_NOT_FOUND;
  const char *name = get_name (path), *start = name;
  for (const char *const *ending = endings + (strstr (format, "%H%M") ? 2 : 0);
       spec_is_time_format (format) && *ending && time.time == SPEC_NO_UTC; ending++) {
    g_autofree char *longer = g_strconcat (format, *ending, NULL);
    time = spec_time_find (path, longer, &start);
  }
  return (SpecNameTime){.time = time,
      .offset = MAX (start - name, 0),
      .is_fraction_sure = strstr (format, "%f") != NULL};
}

SpecNameTime
spec_name_find_time (const char *path, const char *format)
{
  const char *name = get_name (path);
  if (format && !strchr (format, '/'))
    return find_formatted (name, format);

  /* The date may be in the name of the current folder, which a relative path leaves out. */
  g_autofree char *whole = g_canonicalize_filename (path, NULL);
  if (!format)
    return find_usual (name, whole);
  const SpecNameTime found = find_formatted (path, format);
  return found.time.time != SPEC_NO_UTC ? found : find_formatted (whole, format);
}
