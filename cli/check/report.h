/* What `gpuspectrogram check` finds. The JSON object is the report; the text is made from it. */
#pragma once

#include "engine/backend/backend.h"
#include "io/json.h"

#define SPEC_EVERY_DEVICE (-1)

/* Runs the checks. GStreamer must be initialised. The member "ok" is the verdict. */
json_object *spec_report_new (gint device, gboolean require_gpu);

char *spec_report_to_text (json_object *report);

/* Tests one back end's numbers. `worst` is the largest relative error met. SPEC_ERROR_NO_GPU means
 * that the back end is not available; any other error, that it is broken. */
gboolean spec_self_test (
    const SpecBackendClass *klass, gint device, gdouble *worst, GError **error);
