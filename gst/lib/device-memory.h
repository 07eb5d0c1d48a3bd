/* What the plugin and the library agree on about a GstMemory on a GPU. The two may come from
 * different releases, so neither the name nor these fields may ever change. Not installed. */
#pragma once

#include <gst/gst.h>

#define SPEC_DEVICE_MEMORY_TYPE "GpuSpectrogramDeviceMemory"

typedef struct {
  GstMemory memory;
  guint8 *pointer; /* on the device; memory.offset is still to be added */
  gint device;
} SpecDeviceMemoryHead;

/* The element registers its allocator under the memory type's name. Only the plugin has CUDA, so
 * the library goes through it to make memory that can be mapped. */
typedef struct {
  GstAllocator allocator;

  /* The memory calls `release (owner)` when it is freed. After an error, nothing does. */
  GstMemory *(*wrap) (gint device, void *pointer, gsize size, gpointer owner,
      GDestroyNotify release, GError **error);
} SpecDeviceAllocatorHead;
