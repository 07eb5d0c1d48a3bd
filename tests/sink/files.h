/* A folder to write in, and checks of the files that the sink leaves there. */
#pragma once

#include <glib.h>

/* Makes a fresh folder the working one; removes it again, and fails if it holds a hidden file. */
void enter_folder (void);
void leave_folder (void);

/* The array has this shape, such as "(5, 2, 3)", and `floats` numbers that count up from 0. */
void expect_array (const char *path, const char *shape, gsize floats);

/* The same for so many numbers that count up from `start`. */
void expect_array_from (const char *path, const char *shape, gsize start, gsize floats);

/* The file is whole JSON, and `query` finds `expected`, as a compact array. A query is a JSONPath
 * of the steps .name, ['name'], [index] and [*]. */
void expect_json (const char *path, const char *query, const char *expected);
