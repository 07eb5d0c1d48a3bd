/* The source of a picture's pipeline. */
#pragma once

#include "cli/pipeline.h"

/* Called on the streaming thread when the input's rate is known, before gpuspectrogram sees it.
 * This is the place for defaults that depend on the input. An error stops the pipeline. */
typedef gboolean (*SpecInputRateFunc) (SpecPipeline *pipeline, gint rate, GError **error);

/* As spec_pipeline_new (), with a recordingsrc that reads `location` by the options. I/Q input
 * sets `input` and `center-frequency`. */
SpecPipeline *spec_input_open (
    const char *location, const char *downstream, SpecInputRateFunc on_rate, GError **error);

/* Reads this part in place of the one that the options name. Call it before the pipeline plays. */
void spec_input_seek (SpecPipeline *pipeline, GstClockTime start, GstClockTime end);
