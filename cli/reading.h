/* The options that say how to read recordings whose files do not tell everything. */
#pragma once

#include "io/reader/reader.h"

extern const GOptionEntry spec_reading_options[];

/* Fills in what those options say. The strings are static. */
gboolean spec_reading_get_options (SpecReaderOptions *options, GError **error);
