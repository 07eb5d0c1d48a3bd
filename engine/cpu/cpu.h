/* The CPU back end. */
#pragma once

#include "engine/backend/backend.h"

extern const SpecBackendClass spec_backend_cpu;

/* The smallest `memory_limit` that opens. Allocates nothing. */
gsize spec_cpu_least_memory (SpecPlan *plan);

/* The instruction sets that this processor can run, best first, and then NULL. */
const char *spec_cpu_instruction_set (guint index);

/* The back end's open (), held to one of those instruction sets. */
SpecBackend *spec_cpu_open_with (
    guint instruction_set, SpecPlan *plan, const SpecBackendConfig *config, GError **error);
