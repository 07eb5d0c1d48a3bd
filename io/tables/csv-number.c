#include "io/tables/csv-number.h"

#include <math.h>
#include <string.h>

#define DIGITS "0123456789"
#define MINUS_SIGN 0x2212
#define EN_DASH 0x2013
#define RIGHT_QUOTE 0x2019

static gboolean
starts_group_of_three (const char *text)
{
  return strspn (text, DIGITS) == 3;
}

/* Spaces and apostrophes group thousands in every country that uses them. */
static gboolean
is_group_separator (gunichar character)
{
  return g_unichar_isspace (character) || character == '\'' || character == RIGHT_QUOTE;
}

/* Copies the characters of a number, and returns what follows them. */
static const char *
copy_digits (const char *at, SpecCsvNumber *number)
{
  for (gsize length = 0; *at && length + 1 < sizeof number->digits; at = g_utf8_next_char (at)) {
    const gunichar character = g_utf8_get_char (at);
    const gboolean after_digit = length > 0 && g_ascii_isdigit (number->digits[length - 1]);
    if (character == MINUS_SIGN || character == EN_DASH)
      number->digits[length++] = '-';
    else if (strchr (DIGITS "+-.,eE", *at))
      number->digits[length++] = *at;
    else if (!(after_digit && is_group_separator (character) &&
                 starts_group_of_three (g_utf8_next_char (at))))
      break;
  }
  return at;
}

gboolean
spec_csv_number_parse (const char *cell, SpecCsvNumber *number)
{
  static const char *const units[] = {"", "hz", "k", "khz", "mhz", "ghz", "db", NULL};
  *number = (SpecCsvNumber){0};
  /* A spreadsheet puts an apostrophe before a number that it keeps as text. */
  const char *unit = copy_digits (cell + (*cell == '\''), number);
  while (g_unichar_isspace (g_utf8_get_char (unit)))
    unit = g_utf8_next_char (unit);
  for (gsize i = 0; unit[i] && i + 1 < sizeof number->unit; i++)
    number->unit[i] = g_ascii_tolower (unit[i]);
  return g_strv_contains (units, number->unit) &&
      !(isnan (spec_csv_number_read (number, '.')) && isnan (spec_csv_number_read (number, ',')));
}

gboolean
spec_csv_number_has_mark (const SpecCsvNumber *number)
{
  return strpbrk (number->digits, ".,") != NULL;
}

gdouble
spec_csv_number_read (const SpecCsvNumber *number, char decimal_mark)
{
  const char *first_digit = number->digits + strspn (number->digits, "+-");
  const gsize first_group = strspn (first_digit, DIGITS);
  gboolean may_group = first_group >= 1 && first_group <= 3 && *first_digit != '0';

  char plain[sizeof number->digits] = {0};
  gsize length = 0;
  for (const char *at = number->digits; *at; at++) {
    if (*at == decimal_mark) {
      plain[length++] = '.';
      may_group = FALSE;
    } else if (*at != '.' && *at != ',') {
      plain[length++] = *at;
    } else if (!may_group || !starts_group_of_three (at + 1) || strpbrk (plain, "eE")) {
      return NAN;
    }
  }

  char *end;
  const gdouble value = g_ascii_strtod (plain, &end);
  const gboolean is_whole = length > 0 && !*end && !g_str_has_suffix (number->digits, ",");
  return is_whole && isfinite (value) ? value : NAN;
}
