#include "io/name-pattern.h"

#include <glob.h>

#include "engine/plan/rows.h"
#include "io/output-file.h"

#define WIDEST_NUMBER 20

/* Returns where the first %d or %05d starts, or any other percent sign that is not one of a %%. */
static const char *
find_number (const char *pattern)
{
  const char *sign = strchr (pattern, '%');
  while (sign && sign[1] == '%')
    sign = strchr (sign + 2, '%');
  return sign;
}

/* Returns the number's width, and sets `letter` to what follows that. */
static guint64
read_width (const char *sign, char **letter)
{
  *letter = (char *) sign + 1;
  return sign[1] == '0' ? g_ascii_strtoull (sign + 1, letter, 10) : 0;
}

gboolean
spec_pattern_check (const char *pattern, GError **error)
{
  const char *sign = find_number (pattern);
  char *letter = NULL;
  if (!sign ||
      (read_width (sign, &letter) <= WIDEST_NUMBER && *letter == 'd' && !find_number (letter)))
    return TRUE;
  g_autofree char *name = g_filename_display_name (pattern);
  g_set_error (error, SPEC_OUTPUT_ERROR, SPEC_OUTPUT_ERROR_NAME,
      "The name \"%s\" may hold one %%d (or %%05d) for the file's number. Write any other percent "
      "sign as %%%%.",
      name);
  return FALSE;
}

gboolean
spec_pattern_has_utc (const char *pattern)
{
  return strstr (pattern, SPEC_PATTERN_UTC) != NULL;
}

gboolean
spec_pattern_has_number (const char *pattern)
{
  return find_number (pattern) != NULL;
}

gboolean
spec_pattern_folder_varies (const char *pattern)
{
  g_autofree char *folder = g_path_get_dirname (pattern);
  return spec_pattern_has_utc (folder) || spec_pattern_has_number (folder);
}

char *
spec_pattern_quote (const char *text)
{
  g_auto (GStrv) parts = g_strsplit (text, "%", -1);
  return g_strjoinv ("%%", parts);
}

/* The pattern is the user's text, so printf never sees it. Each of `specials` gets a backslash. */
static char *
expand (const char *pattern, const char *specials, const char *number, const char *utc)
{
  GString *text = g_string_new (NULL);
  for (const char *c = pattern; *c; c++) {
    if (g_str_has_prefix (c, SPEC_PATTERN_UTC)) {
      g_string_append (text, utc);
      c += strlen (SPEC_PATTERN_UTC) - 1;
    } else if (*c == '%' && *++c != '%') {
      g_string_append (text, number);
      c += strcspn (c, "d");
    } else {
      g_string_append_printf (text, "%s%c", strchr (specials, *c) ? "\\" : "", *c);
    }
  }
  return g_string_free (text, FALSE);
}

char *
spec_pattern_fill (const char *pattern, guint64 number, gint64 utc, GError **error)
{
  if (utc == SPEC_UNKNOWN_TIME && spec_pattern_has_utc (pattern)) {
    g_autofree char *name = g_filename_display_name (pattern);
    g_set_error (error, SPEC_OUTPUT_ERROR, SPEC_OUTPUT_ERROR_NAME,
        "The name \"%s\" needs the time of day, but the input does not tell it. Number the files "
        "with %%d instead.",
        name);
    return NULL;
  }
  const char *sign = find_number (pattern);
  char *letter = NULL;
  g_autofree char *digits =
      g_strdup_printf ("%0*" G_GUINT64_FORMAT, sign ? (int) read_width (sign, &letter) : 0, number);
  g_autoptr (GDateTime) moment = g_date_time_new_from_unix_utc (MAX (utc, 0) / SPEC_SECOND);
  g_autofree char *time = g_date_time_format (moment, "%Y%m%dT%H%M%SZ");
  return expand (pattern, "", digits, time);
}

void
spec_pattern_list (const char *pattern, SpecPatternFunc visit, gpointer data)
{
  g_autofree char *wildcard = expand (pattern, "*?[\\", "[0-9]*", "[0-9]*");
  g_autofree char *expression =
      expand (pattern, "*?[\\^$.|()+{", "(?<number>\\d+)", "(?<utc>\\d{8}T\\d{6}Z)");
  g_autofree char *whole = g_strconcat ("^", expression, "\\z", NULL);
  g_autoptr (GRegex) regex = g_regex_new (whole, G_REGEX_RAW | G_REGEX_DUPNAMES, 0, NULL);
  glob_t found = {0};
  glob (wildcard, GLOB_NOSORT, NULL, &found);
  for (gsize i = 0; regex && i < found.gl_pathc; i++) {
    g_autoptr (GMatchInfo) match = NULL;
    if (!g_regex_match (regex, found.gl_pathv[i], 0, &match))
      continue;
    g_autofree char *digits = g_match_info_fetch_named (match, "number");
    g_autofree char *time = g_match_info_fetch_named (match, "utc");
    g_autoptr (GDateTime) moment = time ? g_date_time_new_from_iso8601 (time, NULL) : NULL;
    guint64 number = 0;
    gint64 utc = 0;
    if ((!digits || g_ascii_string_to_unsigned (digits, 10, 0, G_MAXINT64, &number, NULL)) &&
        (!time ||
            (moment && !__builtin_mul_overflow (g_date_time_to_unix (moment), SPEC_SECOND, &utc))))
      visit (data, found.gl_pathv[i], number, utc);
  }
  globfree (&found);
}
