/* What `gpuspectrogram check` finds. The JSON object is the report; the text is made from it. */
#pragma once

#include "io/json.h"

#define SPEC_EVERY_DEVICE (-1)

/* Runs the checks. GStreamer must be initialised. The member "ok" is the verdict. */
json_object *spec_report_new (gint device, gboolean require_gpu);

char *spec_report_to_text (json_object *report);
