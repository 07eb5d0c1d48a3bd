/* Reads the files that settings name. */
#pragma once

#include "engine/plan/choices.h"

/* Sets any setting from a user's text. For a table that is the name of a file, which is read at
 * once, and NULL or an empty name means no table. A clip's mean or std may also be a number.
 * Setting a property cannot fail, so why a file cannot be read is told when the settings are
 * checked. */
gboolean spec_choices_read (SpecChoices *choices, guint index, const char *text, GError **error);

/* Returns rows of Hz and dB, in rising order of frequency. Here and below, `path` is only recorded,
 * and an error does not name it. */
SpecTable *spec_calibration_parse_table (GBytes *contents, const char *path, GError **error);

/* Takes a matrix of finite real numbers, of any type, byte order and layout that numpy.save
 * writes. A vector or a single number gives one row. */
SpecTable *spec_npy_parse_table (GBytes *contents, const char *path, GError **error);
