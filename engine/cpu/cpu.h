/* The CPU back end. */
#pragma once

#include "engine/backend/backend.h"

extern const SpecBackendClass spec_backend_cpu;

/* About how many seconds this machine takes for `duration` seconds of input. It is worked out, not
 * measured, so it is the same every time. `threads` is as in SpecBackendConfig. */
gdouble spec_cpu_estimate_seconds (SpecPlan *plan, gdouble duration, guint threads);

/* The smallest `memory_limit` that opens. Allocates nothing. */
gsize spec_cpu_least_memory (SpecPlan *plan);
