/* The CPU back end. */
#pragma once

#include "gst/analysis/backend.h"

extern const SpecBackendClass spec_backend_cpu;
