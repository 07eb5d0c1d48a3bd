/* What the subcommands that write one array share. */
#pragma once

#include "api/extractor.h"

/* Refuses an output whose name does not end in .npy, which usually means swapped arguments. */
gboolean spec_array_check_name (const char *path, GError **error);

/* Asks for the part of `input` that the options name, with warnings, progress and Ctrl-C. */
gboolean spec_array_make_request (
    GpuSpectrogramRequest *request, const char *input, GError **error);

/* Runs such a request. After SIGINT or SIGTERM, the error is a SPEC_SIGNAL_ERROR. */
const GpuSpectrogramSummary *spec_array_extract (
    GpuSpectrogramExtractor *extractor, const GpuSpectrogramRequest *request, GError **error);

/* Analyses the part of `input` that the options name into `output`, with warnings and progress.
 * `set_defaults` may be NULL. */
gboolean spec_array_write (const char *input, const char *output, const SpecChoices *choices,
    SpecDefaultsFunc set_defaults, GError **error);

/* Says what was written. `backend` may be NULL. */
void spec_array_report (
    const char *path, const char *backend, const char *shape, const char *dimensions);
