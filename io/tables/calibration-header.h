/* Learns from the text above a calibration file's numbers which columns hold what. */
#pragma once

#include "io/tables/csv.h"

typedef struct {
  guint frequency;
  guint level;
  guint count;       /* no row may have more cells */
  gboolean is_named; /* whether a header names the column of frequencies */
  gdouble hz_per_unit;
} SpecCalibrationColumns;

/* `first_row` is the index of the first line of numbers. */
gboolean spec_calibration_find_columns (
    GArray *lines, guint first_row, SpecCalibrationColumns *columns, GError **error);

/* The Hz in a unit whose name starts with this letter: k, M or G in either case, else 1. */
gdouble spec_calibration_hz_per_unit (char letter);

/* Sets an error that quotes the line, and returns FALSE. */
gboolean spec_calibration_refuse_line (const SpecCsvLine *line, const char *fault, GError **error);
