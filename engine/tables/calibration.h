/* Reads a calibration curve from a text file, as people and their spreadsheets save it. */
#pragma once

#include "engine/tables/table.h"

/* A sensitivity beyond this would take float32 spectra out of their range. */
#define SPEC_MAX_SENSITIVITY_DB 300

/* Returns rows of Hz and dB, in rising order of frequency. An error names the line, but not the
 * file. */
SpecTable *spec_calibration_read_table (const char *path, GError **error);

/* The same for the contents of a file. `path` is only recorded. */
SpecTable *spec_calibration_parse_table (GBytes *contents, const char *path, GError **error);
