/* Makes clips on a GPU, from frames that are there already. */
#pragma once

#include "cuda/gpu.h"
#include "engine/clip/clip.h"

typedef struct SpecGpuClipper SpecGpuClipper;

/* Loads the kernels, and uploads the format's mean, std and DCT. Any thread may use the clipper,
 * for formats that differ from this one only in `frames`, `step` and `masks_padding`. */
SpecGpuClipper *spec_gpu_clipper_new (
    gint device, const SpecClipFormat *format, const SpecShape *shape, GError **error);
void spec_gpu_clipper_free (SpecGpuClipper *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (SpecGpuClipper, spec_gpu_clipper_free)

/* The workspace that `count` clips need. It may be 0, and does not grow with their length. */
gsize spec_gpu_clip_workspace_bytes (
    const SpecClipFormat *format, const SpecShape *shape, gsize count);

/* Does what spec_clip_fill () does to each clip, in device memory and on the caller's CUDA stream.
 * It neither waits nor allocates. */
gboolean spec_gpu_clipper_enqueue (const SpecGpuClipper *self, const SpecClipFormat *format,
    const SpecShape *shape, const SpecClip *clips, gsize count, const SpecCallerStream *caller,
    GError **error);
