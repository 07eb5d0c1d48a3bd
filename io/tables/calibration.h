/* Reads a calibration curve from a text file, as people and their spreadsheets save it. */
#pragma once

#include "engine/plan/settings.h"

/* Returns rows of Hz and dB, in rising order of frequency. An error names the line, but not the
 * file. */
SpecTable *spec_calibration_read_table (const char *path, GError **error);

/* The same for the contents of a file. `path` is only recorded. */
SpecTable *spec_calibration_parse_table (GBytes *contents, const char *path, GError **error);
