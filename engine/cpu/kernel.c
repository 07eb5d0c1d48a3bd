/* The build defines SPEC_CPU_KERNEL, SPEC_CPU_KERNEL_NAME and SPEC_LANES for each instruction set.
 */
#include "engine/cpu/kernel.h"

#include "engine/cpu/bins.h"
#include "engine/cpu/fft.h"
#include "engine/cpu/frames.h"
#include "engine/cpu/resample-sums.h"
#include "engine/cpu/rows.h"

static void
analyse_tile (const SpecTransform *transform, const SpecTile *tile)
{
  load_points (transform, tile);
  SpecCpuPrefetch prefetch = tile->prefetch;
  const Complex *points = run_dft (transform, (Complex *) tile->points, &prefetch);
  store_rows (compute_values (transform, points, tile),
      spec_shape_values (&transform->last_fused->output), tile);
}

const SpecCpuKernel SPEC_CPU_KERNEL = {
    .name = SPEC_CPU_KERNEL_NAME,
    .lanes = SPEC_LANES,
    .halve = halve_rate,
    .multiply_periods = multiply_periods,
    .interpolate = interpolate_outputs,
    .analyse = analyse_tile,
    .accumulate = accumulate_row,
    .row_funcs = row_funcs,
    .fft = run_fft,
};
