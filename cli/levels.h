/* The parts of `gpuspectrogram levels` that are used outside its main file. */
#pragma once

#include "api/extractor.h"

/* The callback of --interval, and its time in nanoseconds, which is 0 unless it was given. */
gboolean spec_levels_parse_interval (
    const char *option, const char *text, gpointer data, GError **error);
guint64 spec_levels_get_interval (void);

/* Makes a row that interval long, unless the settings say otherwise, which is an error. */
gboolean spec_levels_apply_interval (SpecChoices *choices, GError **error);

/* The settings that `levels` is short for: those that need no rate, and then the rest. */
gboolean spec_levels_set_defaults (SpecChoices *choices, GError **error);
gboolean spec_levels_fit_to_rate (SpecChoices *choices, gdouble input_rate, GError **error);
gboolean spec_levels_fit_to_recording (
    SpecChoices *choices, const SpecReaderInfo *recording, GError **error);

/* Writes a file for each period of --split that is in the share and is not finished. */
gboolean spec_levels_write_split (
    const char *input, const char *output, const SpecChoices *choices, GError **error);
