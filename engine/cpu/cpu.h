/* The CPU back end. */
#pragma once

#include "engine/backend/backend.h"

extern const SpecBackendClass spec_backend_cpu;

/* The smallest `memory_limit` that opens. Allocates nothing. */
gsize spec_cpu_least_memory (SpecPlan *plan);
