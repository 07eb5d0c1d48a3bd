/* Reads a table from a NumPy .npy file. */
#pragma once

#include "engine/tables/table.h"

/* Takes a matrix of finite real numbers, of any type, byte order and layout that numpy.save
 * writes. A vector or a single number gives one row. An error does not name the file. */
SpecTable *spec_npy_read_table (const char *path, GError **error);

/* The same for the contents of a file. `path` is only recorded. */
SpecTable *spec_npy_parse_table (GBytes *contents, const char *path, GError **error);
