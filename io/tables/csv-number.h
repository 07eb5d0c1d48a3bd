/* Numbers as people and spreadsheets write them: -170.5, −170,5, 1 000, 1.2E+3, 10 kHz. */
#pragma once

#include <glib.h>

typedef struct {
  char digits[48]; /* in ASCII, with the sign, the exponent, and every point and comma */
  char unit[8];    /* the letters that follow, in lower case, such as "khz"; or empty */
} SpecCsvNumber;

/* Returns FALSE if the cell holds no number. */
gboolean spec_csv_number_parse (const char *cell, SpecCsvNumber *number);

/* Whether it holds a point or a comma, whose meaning depends on the file's decimal mark. */
gboolean spec_csv_number_has_mark (const SpecCsvNumber *number);

/* Returns NaN if the number cannot be read with this decimal mark, which is '.' or ','. The other
 * mark may then only stand between groups of three digits. */
gdouble spec_csv_number_read (const SpecCsvNumber *number, char decimal_mark);
