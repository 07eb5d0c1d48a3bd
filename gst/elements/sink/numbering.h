/* The numbered files of a location such as live-%03d.npy. None of them is ever replaced. */
#pragma once

#include "io/result.h"

typedef struct SpecNumbering SpecNumbering;

/* The first number is the one after the highest that is on disk, or 0. */
SpecNumbering *spec_numbering_new (const char *pattern, GError **error);
void spec_numbering_free (SpecNumbering *self);

/* Opens a growing result under the next number that nobody has taken. */
SpecResult *spec_numbering_open_next (SpecNumbering *self, SpecFileFormat format, GError **error);
