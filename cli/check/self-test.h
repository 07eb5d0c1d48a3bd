/* A short test of one back end's numbers. */
#pragma once

#include "engine/backend/backend.h"

/* `worst` is the largest relative error met. SPEC_ERROR_NO_GPU means that the back end is not
 * available; any other error, that it is broken. */
gboolean spec_self_test (
    const SpecBackendClass *klass, gint device, gdouble *worst, GError **error);
