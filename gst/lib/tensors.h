/* How memory passes between the library, the plugin and DLPack. Not installed. */
#pragma once

#include <dlpack/dlpack.h>

#include "gst/lib/gpuspectrogram.h"

/* Debian 12's header is older than the versioned tensor of DLPack 1. */
#ifndef DLPACK_MAJOR_VERSION
#define DLPACK_FLAG_BITMASK_READ_ONLY 1UL

struct DLManagedTensorVersioned {
  struct {
    uint32_t major;
    uint32_t minor;
  } version;
  void *manager_ctx;
  void (*deleter) (struct DLManagedTensorVersioned *self);
  uint64_t flags;
  DLTensor dl_tensor;
};
#endif

/* A GstMemory on a GPU. The plugin and the library may come from different releases, so neither
 * this name nor the fields below may ever change. */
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
