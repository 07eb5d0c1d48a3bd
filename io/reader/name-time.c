#include "io/reader/name-time.h"

#include <glib/gprintf.h>

#define DIGITS "0123456789"
#define FIELDS 6
#define FEWEST_DIGITS 10
#define SOUNDTRAP_DIGITS 12
#define LONGEST_SEPARATOR 4 /* bytes, as a Korean letter and a space have */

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
  const char *end_of_all; /* after any fraction, AM or PM */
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

/* The text from `start` to `field` is what sets that field apart. */
static void
add_to_ending (SpecNameTime *found, const char *start, const char *field, char letter)
{
  const gsize used = strlen (found->format_ending);
  g_snprintf (found->format_ending + used, sizeof found->format_ending - used, "%.*s%%%c",
      (int) (field - start), start, letter);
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
  add_to_ending (found, *text, first, 'f');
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
  add_to_ending (&match->found, *text, *text + is_set_apart, 'p');
  *text = end;
  return (hour - stated) * SPEC_HOUR;
}

/* Three letters, such as EST, may as well stand for a site. A few stand for several zones. */
static gboolean
take_zone_word (const char *text, const char *word, SpecNameTime *found)
{
  static const char *const shared[] = {"AST", "CST", "IST"};
  const char *end = word;
  gint64 zone = 0;
  if (spec_zone_word_take (&end, &zone)) {
    found->time = (SpecTime){found->time.time - zone, FALSE, zone};
    found->is_zone_unsure = end - word == 3;
    add_to_ending (found, text, word, 'z');
    return TRUE;
  }
  for (guint i = 0; i < G_N_ELEMENTS (shared); i++)
    found->is_zone_unsure |= g_str_has_prefix (word, shared[i]) && !g_ascii_isalnum (word[3]);
  return found->is_zone_unsure;
}

/* Zones look like Z, UTC, UTC-5, +10, +1000 or -05:00, and may be set apart, as in _-0400 or
 * (UTC+1). A number after a lone dash may also be a take or the recording's end, unless the time
 * has ISO 8601's T. Two digits are likelier a take or a gain, unless a plus joins them to the time.
 */
static void
take_zone (const char *text, gboolean is_iso, SpecNameTime *found)
{
  const char *word = text + strspn (text, "-_ ([");
  if (take_zone_word (text, word, found))
    return;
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
  if (is_taken) {
    found->time = (SpecTime){found->time.time - zone, FALSE, zone};
    add_to_ending (found, text, has_word ? word : sign, 'z');
  }
}

/* Moves `text` past the field that `letter` stands for in a format. */
static gboolean
take_field (const char **text, char letter, gboolean may_lack_zero)
{
  if (letter == 'b')
    return spec_month_take (text, &(gint64){0});
  const gsize most = letter == 'f' ? 9 : letter == 'Y' ? 4 : letter == 'j' ? 3 : 2;
  const gsize width = MIN (strspn (*text, DIGITS), most);
  *text += width;
  return width == most || (width > 0 && letter == 'f') ||
      (width == 1 && may_lack_zero && strchr ("mdHMS", letter));
}

/* Moves `text` past the fields and what is between them, and writes the format that reads them.
 * `fields` are letters of a format. */
static gboolean
take_fields (const char **text, const char *fields, Match *match)
{
  char *format = match->found.format;
  for (gsize i = 0; fields[i]; i++) {
    match->hour = fields[i] == 'H' ? *text : match->hour;
    if (!take_field (text, fields[i], fields[i] == 'H'))
      return FALSE;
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

/* Reads the time that the match's format describes, and the fraction, half of the day and zone that
 * may follow it. */
static gboolean
read_time (Match *match)
{
  SpecNameTime *found = &match->found;
  const char *text = match->end;
  const gboolean has_seconds = g_str_has_suffix (found->format, "%S");
  const gboolean is_joined = has_seconds && strstr (found->format, "%Y") && g_ascii_isdigit (*text);
  const gint64 fraction = has_seconds ? take_fraction (&text, found) : 0;
  if (is_joined && found->fraction_unit) {
    g_strlcat (found->format, "%f", sizeof found->format);
    *found->format_ending = '\0';
  }
  const gint64 half_day = take_half_day (&text, match);
  found->time = spec_time_parse (match->start, found->format);
  if (found->time.time == SPEC_NO_UTC || found->time.time >= YEAR_2100 * SPEC_SECOND)
    return FALSE;
  found->time.time += (is_joined ? 0 : fraction) + half_day;
  found->looks_numbered = found->time.time % SPEC_DAY < SPEC_HOUR && !strstr (found->format, "%I");
  take_zone (text, *match->after[2] == 'T', found);
  match->end_of_all = text;
  return TRUE;
}

static gboolean
match_at (const char *text, const char *fields, Match *match)
{
  const gboolean has_seconds = strlen (fields) == FIELDS;
  *match = (Match){.start = text, .end = text};
  SpecNameTime *found = &match->found;
  if (!take_fields (&match->end, fields, match) || !is_joined_like_time (match, has_seconds) ||
      !read_time (match))
    return FALSE;
  /* An hour without its zero may be one of the afternoon, or a track. */
  if (!g_ascii_isdigit (match->hour[1]) && !strstr (found->format, "%I")) {
    if (has_seconds)
      return FALSE;
    make_doubtful (found);
  }

  const char *between = match->after[2];
  const gboolean is_one_number = !*match->after[3],
                 is_joined = strstr (found->format, "%f") != NULL;
  if (strchr (between, '/')) {
    /* Any files may lie in a folder that is named after a day. */
    if (between[1] || !has_seconds ||
        (found->time.is_local && has_more_digits (match->end_of_all)) ||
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

static guint
count_digits (const char *text)
{
  guint digits = 0;
  for (; *text; text++)
    digits += g_ascii_isdigit (*text);
  return digits;
}

/* `name` may be a whole path. */
static gboolean
find_date_and_time (const char *name, Match *match)
{
  static const char *const unsure_orders[] = {
      "dmYHMS", "mdYHMS", "dmyHMS", "mdyHMS", "dbyHMS", "dbYHM", NULL};
  if (count_digits (name) < FEWEST_DIGITS)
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

/* Unix seconds, down to nanoseconds, or an AudioMoth's seconds in eight hexadecimal digits. */
static gboolean
find_unix_time (const char *name, Match *match)
{
  for (const char *at = name; *(at += strcspn (at, DIGITS)); at += strspn (at, DIGITS)) {
    const gsize digits = strspn (at, DIGITS);
    if ((digits == 10 &&
            (match_unix_time (at, "%s.%f", match) || match_unix_time (at, "%s", match))) ||
        ((digits == 13 || digits == 16 || digits == 19) && match_unix_time (at, "%s%f", match)))
      return TRUE;
    if (strspn (at, DIGITS "ABCDEFabcdef") == 8 && !g_ascii_isalnum (at[8]) &&
        (at == name || !g_ascii_isalnum (at[-1])) && match_unix_time (at, "%X", match)) {
      match->found.looks_numbered = digits == 8;
      return TRUE;
    }
  }
  return FALSE;
}

/* Names that are written in no usual way. Any date and any time of day count here, in either order
 * and with anything between them, so it takes a folder of such names to show that they are times.
 */

/* A date, or a time of day. */
typedef struct {
  const char *start;
  const char *end;
  char format[64];
  gboolean is_one_number;
} Part;

/* Whether these characters may follow the field `letter`. A letter must name the field, as in
 * 12h00. Only a date with a full year may be spread over folders. */
static gboolean
is_separator (const char *text, gsize length, char letter, const char *fields)
{
  const char first = *text, next = text[length + strspn (text + length, DIGITS)];
  if (g_ascii_isalpha (first))
    return length == 1 &&
        (g_ascii_tolower (first) == g_ascii_tolower (letter) || (first == 'T' && letter == 'd'));
  /* The first three numbers are set apart alike, so mic1_12-00-00 does not hold 1_12-00. */
  const gboolean changes = letter == *fields && strlen (fields) > 2 && !strchr (fields, 'b') &&
      g_ascii_isprint (first) && next != first && first != '/' && next != '/';
  return length <= LONGEST_SEPARATOR && !g_ascii_isalpha (text[length - 1]) &&
      (strchr (fields, 'Y') || !memchr (text, '/', length)) && !changes;
}

/* The fields are one number, or else a few characters such as "-", "h" or ", " set each apart. Only
 * then, and with `may_lack_zeros`, may they lack their leading zeros. */
static gboolean
match_part (const char *text, const char *fields, gboolean may_lack_zeros, Part *part)
{
  *part = (Part){.start = text};
  const gboolean has_word = strchr (fields, 'b') != NULL;
  guint joined = 0, apart = 0;
  char *format = part->format;
  for (const char *field = fields; *field; field++) {
    if (!take_field (&text, *field, may_lack_zeros))
      return FALSE;
    const gsize length = !field[1] ? 0
        : field[1] == 'b'          ? strspn (text, "-_./ ")
                                   : strcspn (text, DIGITS "%");
    if (length > 0 && !is_separator (text, length, *field, fields))
      return FALSE;
    /* The day and the hour, and the second and its fraction, may be joined in any way. */
    if (field[1] && !strchr ("Hf", field[1])) {
      joined += length == 0;
      apart += length > 0 && *text != '/';
    }
    format += g_sprintf (format, "%%%c%.*s", *field, (int) length, text);
    text += length;
  }
  part->end = text;
  part->is_one_number = apart == 0;
  const gint64 time = spec_time_parse (part->start, part->format).time;
  return (has_word || !joined || !apart) && time != SPEC_NO_UTC && time < YEAR_2100 * SPEC_SECOND;
}

static gboolean
starts_number_or_word (const char *text, const char *at)
{
  return g_ascii_isdigit (*at) ? at == text || !g_ascii_isdigit (at[-1])
                               : g_ascii_isalpha (*at) && (at == text || !g_ascii_isalpha (at[-1]));
}

/* Finds the first date in the last name before `end`, or else in the nearest folder's that has one.
 * Returns `date`, or NULL. */
static const Part *
find_date (const char *path, const char *end, const char *const *orders, Part *date)
{
  for (const char *start; end > path; end = start) {
    start = g_strrstr_len (path, end - path, "/");
    for (const char *const *order = orders; *order; order++)
      for (const char *at = start; at < end; at++)
        if (starts_number_or_word (path, at) &&
            match_part (at, *order, strpbrk (*order, "Yb") != NULL, date))
          return date;
  }
  return NULL;
}

/* Finds a time of day in `name`, beside the `date` if that is not NULL. A number that is likelier a
 * take gives way to a later one. */
static gboolean
find_time_of_day (const char *name, const char *fields, const Part *date, Part *time)
{
  const gboolean may_lack_zeros = date &&
      (strstr (date->format, "%b") || (strstr (date->format, "%Y") && strchr (fields, 'S')));
  gboolean is_found = FALSE;
  for (const char *at = name; *(at += strcspn (at, DIGITS)); at += strspn (at, DIGITS)) {
    Part part;
    if (!match_part (at, fields, may_lack_zeros, &part) ||
        (date && part.end > date->start && at < date->end))
      continue;
    const gboolean looks_numbered = g_str_has_prefix (at, "00");
    if (!is_found || !looks_numbered)
      *time = part;
    is_found = TRUE;
    if (!looks_numbered)
      break;
  }
  return is_found;
}

/* Makes `format` fit some text that is no time. It skips words and numbers, which may differ among
 * files. */
static void
append_between (GString *format, const char *start, const char *end)
{
  for (const char *at = start; at < end; at++) {
    if (*at == '%')
      g_string_append (format, "%%");
    else if (!g_ascii_isalnum (*at) || end - start == 1)
      g_string_append_c (format, *at);
    else if (at == start || !g_ascii_isalnum (at[-1]))
      g_string_append (format, "%*");
  }
}

/* Matches the `date`, which may be NULL, together with a time of day in `name`. */
static gboolean
find_beside (const Part *date, const char *name, const char *fields, Match *match)
{
  Part part;
  if (!date || !find_time_of_day (name, fields, date, &part))
    return FALSE;
  const Part *time = &part;
  const Part *first = date->start < time->start ? date : time, *last = first == date ? time : date;
  g_autoptr (GString) format = g_string_new (first->format);
  append_between (format, first->end, last->start);
  g_string_append (format, last->format);

  *match = (Match){.start = first->start, .end = last->end, .hour = time->start};
  *match->after[2] = *first->end;
  *match->after[3] = time->is_one_number ? '\0' : '-';
  const gsize size = sizeof match->found.format;
  return g_strlcpy (match->found.format, format->str, size) < size && read_time (match);
}

static gboolean
match_one_part (const Part *part, Match *match)
{
  *match = (Match){.start = part->start, .found.time = spec_time_parse (part->start, part->format)};
  g_autoptr (GString) format = g_string_new (part->format);
  /* Only a format with a slash is matched against the names of folders. */
  const char *slash = strchr (part->end, '/');
  if (slash && !strchr (part->format, '/'))
    append_between (format, part->end, slash + 1);
  g_strlcpy (match->found.format, format->str, sizeof match->found.format);
  match->found.looks_numbered =
      strstr (part->format, "%M") && match->found.time.time % SPEC_DAY < SPEC_HOUR;
  return TRUE;
}

/* Hours and minutes that no year goes with. Four bare digits need a day and a month beside them. */
static gboolean
find_without_year (const char *name, const char *end, Match *match)
{
  static const char *const dates[] = {"bd", "db", "md", "dm"};
  static const char *const one_piece[] = {"dmHMS", "mdHM", "dmHM", NULL};
  Part part;
  /* Letters between the numbers are likelier an ID's, and a point is likelier a decimal one. */
  for (guint i = 0; i < G_N_ELEMENTS (dates); i++)
    if (find_date (name - 1, end, (const char *const[]){dates[i], NULL}, &part) &&
        !g_ascii_isalpha (*part.end) && find_beside (&part, part.end, "HM", match))
      return TRUE;
  return (find_date (name - 1, end, one_piece, &part) && match_one_part (&part, match)) ||
      (find_time_of_day (name, "HM", NULL, &part) && !part.is_one_number &&
          !strchr (part.format, '.') && match_one_part (&part, match));
}

/* `name` is the end of `path`, after a slash. The readings are tried from the fullest to the
 * vaguest. */
static gboolean
find_unusual (const char *name, const char *path, Match *match)
{
  static const char *const long_dates[] = {"Ymd", "dbY", "bdY", "Ybd", "dmY", "mdY", NULL};
  static const char *const short_dates[] = {"Yj", "ymd", "dmy", "mdy", "dby", NULL};
  static const char *const month_and_day[] = {"bd", NULL};
  static const char *const one_piece[] = {
      "YmdHMSf", "YmdHMS", "YmdHM", "YmdH", "mdHMS", "ymdHM", "YjHMS", "YjHM", NULL};
  const char *end = strchr (name, '\0');
  Part parts[3];
  const Part *date = find_date (path, end, long_dates, &parts[0]);
  const Part *short_date = find_date (path, end, short_dates, &parts[1]);
  Part *other = &parts[2];
  /* A time of day may pass for a short date, and so hide one in a folder's name. */
  const gboolean is_whole = find_beside (date, name, "HMS", match) ||
      find_beside (short_date, name, "HMS", match) ||
      find_beside (find_date (path, name - 1, short_dates, other), name, "HMS", match);
  const gboolean is_found = is_whole || find_beside (date, name, "HMSf", match) ||
      find_beside (date, name, "HM", match) ||
      (find_date (path, end, one_piece, other) && match_one_part (other, match)) ||
      (date && match_one_part (date, match)) ||
      find_beside (find_date (name - 1, end, month_and_day, other), name, "HMS", match) ||
      (short_date && find_beside (short_date, MAX (name, short_date->end), "HM", match)) ||
      (find_time_of_day (name, "HMS", NULL, other) && match_one_part (other, match)) ||
      find_without_year (name, end, match);
  if (!is_found)
    return FALSE;
  make_doubtful (&match->found);
  match->found.is_vague = !is_whole || !strstr (match->found.format, "%Y");
  match->found.offset = match->found.is_vague ? 0 : MAX (match->start - name, 0);
  return TRUE;
}

static SpecNameTime
find_without_format (const char *name, const char *path)
{
  const SpecNameTime none = {.time = SPEC_TIME_NOT_FOUND};
  /* Seven short codes, as the data set RAVDESS has, would pass for a time in many ways. */
  if (g_pattern_match_simple ("0?-0?-0?-0?-0?-0?-??.*", name))
    return none;

  Match match, unusual;
  if (find_date_and_time (name, &match))
    match.found.offset = match.start - name;
  else if (find_date_and_time (path, &match))
    match.found.offset = 0;
  else if (find_unix_time (name, &match))
    match.found.offset = match.start - name;
  else
    return find_unusual (name, path, &unusual) ? unusual.found : none;

  /* A take may stand between the date and the time, as in 20240501_0001_120000. */
  const gboolean gives_way = match.found.is_unsure && match.found.looks_numbered &&
      find_unusual (name, path, &unusual) && !unusual.found.is_vague &&
      !unusual.found.looks_numbered;
  return gives_way ? unusual.found : match.found;
}

gboolean
spec_is_time_format (const char *format)
{
  return format && *format && !g_str_equal (format, "none");
}

char *
spec_name_time_offer_format (const SpecNameTime *self)
{
  const gboolean counts = !self->time.is_local || self->is_decimal || self->is_fraction_sure;
  return g_strconcat (self->format, counts ? self->format_ending : "", NULL);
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
  if (!format) {
    SpecNameTime found = find_without_format (get_name (whole), whole);
    found.has_number = count_digits (name) >= 4;
    return found;
  }
  const SpecNameTime found = find_formatted (path, format);
  return found.time.time != SPEC_NO_UTC ? found : find_formatted (whole, format);
}
