/* Splits a text file of numbers into lines and cells, however it was saved. */
#pragma once

#include <glib.h>

typedef struct {
  guint number; /* in the file, from 1 */
  char *text;
  char separator; /* the same for all lines */
  GStrv cells;    /* without quotes and outer spaces, and without empty cells at the end */
  guint cell_count;
  guint number_count; /* of the cells that hold a number */
} SpecCsvLine;

/* Returns an array of SpecCsvLine in UTF-8, without the lines that hold nothing. The text may have
 * any line ends. Cells may be separated by tabs, semicolons, bars, spaces or commas: whichever
 * gives the most lines of two numbers or more. */
GArray *spec_csv_split (GBytes *contents, GError **error);

/* Numbers as people and spreadsheets write them: -170.5, −170,5, 1 000, 1.2E+3, 10 kHz. */
typedef struct {
  char digits[48]; /* in ASCII, with the sign, the exponent, and every point and comma */
  char unit[8];    /* the letters that follow, in lower case, such as "khz"; or empty */
} SpecCsvNumber;

/* Returns FALSE if the cell holds no number. */
gboolean spec_csv_number_parse (const char *cell, SpecCsvNumber *number);

/* Returns NaN if the number cannot be read with this decimal mark, which is '.' or ','. The other
 * mark may then only stand between groups of three digits. */
gdouble spec_csv_number_read (const SpecCsvNumber *number, char decimal_mark);
