/* The build defines SPEC_KERNEL, SPEC_KERNEL_NAME and SPEC_LANES for each instruction set. */
#include "gst/cpu/kernel.h"

#include "gst/cpu/bins.h"
#include "gst/cpu/fft.h"
#include "gst/cpu/frames.h"
#include "gst/cpu/rows.h"

static void
analyse_tile (const SpecTransform *transform, const SpecTile *tile)
{
  load_points (transform, tile);
  SpecPrefetch prefetch = tile->prefetch;
  const Complex *points = run_dft (transform, (Complex *) tile->points, &prefetch);
  store_rows (compute_values (transform, points, tile), transform->plan->linear_values, tile);
}

const SpecKernel SPEC_KERNEL = {
    .name = SPEC_KERNEL_NAME,
    .lanes = SPEC_LANES,
    .analyse = analyse_tile,
    .accumulate = accumulate_row,
    .finish = finish_row,
    .fft = run_fft,
};
