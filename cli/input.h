/* INPUT, the first argument of the subcommands that read a recording, and its options. */
#pragma once

#include "cli/arguments.h"
#include "cli/pipeline.h"

/* For a subcommand's --help. */
#define SPEC_INPUT_HELP                                                                            \
  "INPUT is an audio, video or I/Q file, a folder of one recorder's files, or - for a pipe.\n"

extern const GOptionEntry spec_part_options[]; /* --start and --end */
#define SPEC_INPUT_OPTIONS spec_part_options, spec_reading_options

/* Called on the streaming thread when the input's rate is known, before gpuspectrogram sees it.
 * This is the place for defaults that depend on the input. An error stops the pipeline. */
typedef gboolean (*SpecInputRateFunc) (SpecPipeline *pipeline, gint rate, GError **error);

/* As spec_pipeline_new (), with a recordingsrc that reads `location` by the options. I/Q input
 * sets `input` and `center-frequency`, and channels that cancel in a mix get a warning. `on_rate`
 * may be NULL. */
SpecPipeline *spec_input_open (
    const char *location, const char *downstream, SpecInputRateFunc on_rate, GError **error);

/* Reads this part in place of the one that the options name. Call it before the pipeline plays. */
void spec_input_seek (SpecPipeline *pipeline, GstClockTime start, GstClockTime end);
