/* GstMemory that lies on a GPU and is downloaded when it is first mapped. */
#pragma once

#include <gst/gst.h>

#include "engine/run/pool.h"

/* The first `size` bytes of a device block, which the memory releases. It is read-only, so a
 * buffer that is mapped for writing gets a copy in system memory. */
GstMemory *spec_device_memory_new (SpecBlock *block, gsize size);

/* Lets the library wrap an application's device memory. Call it once. */
void spec_device_allocator_register (void);
