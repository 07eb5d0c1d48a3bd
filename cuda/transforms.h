/* The methods for sizes that have no fused kernel: mixed-radix, in four steps, by chirp, and
 * through cuFFT. Each takes frames from samples to bins, and leaves the rest to the row stages. */
#pragma once

#include "cuda/gpu-backend.h"

typedef struct SpecTransformer SpecTransformer;

/* Each method's instance starts with this. */
struct SpecTransformer {
  SpecGpuBackend parent;
  SpecTransformArgs args; /* those that are the same for every segment */
  gsize scratch_points;

  /* Launches the method's kernels for all of a segment's items. */
  void (*transform) (SpecTransformer *self, SpecProgress *progress, SpecTransformArgs *args);
};

/* transforms.c has what the methods share. */

gboolean spec_transformer_prepare (SpecTransformer *self, GError **error);

/* Lists the scratch, with room for so many points between two of the method's kernels. */
void spec_transformer_add_scratch (
    SpecTransformer *self, SpecArena *arena, guint frames, gsize points);

/* The same for a method of one kernel. */
void spec_transformer_add_row_scratch (SpecGpuBackend *backend, SpecArena *arena, guint frames);

SpecStatus spec_transformer_enqueue (SpecGpuBackend *backend, const SpecGpuJob *job);

/* The points of a frame. */
guint spec_transform_points (const SpecSettings *settings);

/* Those of them that give bins. */
guint spec_transform_outputs (const SpecSettings *settings);

/* The instructions that a pass takes beside its share of the FFT's own arithmetic. */
#define SPEC_POINT_COST 12.0
#define SPEC_BUTTERFLY_COST 50.0

/* Those of SPEC_PASS_RADICES. Such a list ends with 0. */
extern const guint spec_pass_radices[];

/* Chooses the passes that take the lines from their length down to stretches of `rest` points.
 * Returns about how many instructions they take for a point, or INFINITY if there are none. */
gdouble spec_lines_choose_passes (SpecLines *lines, const guint *radices, guint rest);

/* Chooses the threads and the count for lines that are whole frames, and have their passes and
 * their pitch. Returns about how many instructions a frame takes. */
gdouble spec_lines_choose_block (
    SpecLines *lines, const SpecTransformArgs *args, gboolean is_chirp);

gboolean spec_lines_load (
    SpecTransformer *self, SpecGpuKernel kernel, const SpecLines *lines, GError **error);

/* Launches a kernel on `args->lines`. */
void spec_lines_launch (
    SpecProgress *progress, SpecGpuKernel kernel, guint blocks, SpecTransformArgs *args);

/* The same where the lines are whole frames. */
void spec_lines_launch_frames (
    SpecProgress *progress, SpecGpuKernel kernel, SpecTransformArgs *args);

/* These are in tables.c. */

void spec_tables_for_frames (const SpecPlan *plan, guint split_twiddles, SpecGpuTable *tables);

/* Also tells each pass where its twiddles start. Each of the lines' points stands for `width`. */
void spec_tables_for_passes (SpecLines *lines, guint width, SpecGpuTable *table);

/* Where the passes leave each bin, and then bin 0 again. `gap` follows each of the first pass's
 * stretches, and the later passes take only so many of those: see kernels/mixed-radix.cuh. */
void spec_tables_for_places (
    const SpecLines *lines, guint gap, guint stretches, SpecGpuTable *table);

/* Follows spec_tables_for_frames (), and may change its window. */
void spec_tables_for_chirp (const SpecTransformArgs *args, gboolean is_iq, SpecGpuTable *tables);

extern const SpecGpuMethod spec_chirp_method;
extern const SpecGpuMethod spec_four_step_method;
extern const SpecGpuMethod spec_mixed_radix_method;

gboolean spec_chirp_takes (const SpecSettings *settings);
gboolean spec_four_step_takes (const SpecSettings *settings);
gboolean spec_mixed_radix_takes (const SpecSettings *settings);
