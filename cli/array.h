/* The end of the subcommands whose pipeline leads into a spectrogramsink named "sink". */
#pragma once

#include "cli/pipeline.h"

#define SPEC_EMPTY_ARRAY_WARNING "The array is empty: the audio is shorter than one frame."

/* Refuses an output whose name does not end in .npy, which usually means swapped arguments. */
gboolean spec_array_check_name (const char *path, GError **error);

/* The end of a pipeline's description: the sink, behind a clip element if `settings` ask for one.
 */
const char *spec_array_describe_sink (char **settings);

/* Plays the pipeline into `path` and says what was written. A failure before the first row leaves
 * no new file behind. */
gboolean spec_array_write (SpecPipeline *pipeline, const char *path, GError **error);
