/* Input buffers for applications, which the GPU can read where they lie. */
#pragma once

#include <gst/gst.h>

#include "engine/backend/job.h"

/* An active pool without a limit. Its buffers are of `kind`, or else in plain memory. */
GstBufferPool *spec_input_pool_new (SpecMemoryKind kind, gint device, guint buffer_size);
