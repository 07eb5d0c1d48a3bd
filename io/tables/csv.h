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

/* Returns an array of SpecCsvLine in UTF-8, without the lines that hold nothing. The text may be
 * UTF-8, UTF-16 or Latin-1, with any line ends. Cells may be separated by tabs, semicolons, bars,
 * spaces or commas: whichever gives the most lines of two numbers or more. */
GArray *spec_csv_split (GBytes *contents, GError **error);
