/* The row stage of a sparse filterbank. See apply_filterbank () in kernels/rows.cuh. */
#include "cuda/gpu-backend.h"

/* Beyond about so many tasks, each takes several batches of terms. */
#define USUAL_MOST_TASKS 32768

void
spec_bands_prepare (SpecGpuBackend *backend, const SpecStage *stage, SpecGpuTable *tables)
{
  const SpecFilterbankStage *filterbank = &stage->filterbank;
  const guint terms = MAX (filterbank->weight_count / USUAL_MOST_TASKS, SPEC_BAND_TERMS);
  GArray *tasks = g_array_new (FALSE, TRUE, sizeof (SpecBandTask));
  /* The largest teams come first, so that none lies across two blocks. */
  for (guint team = SPEC_BAND_THREADS; team > 0; team /= 2) {
    for (guint band = 0; band < spec_shape_values (&stage->output); band++) {
      const SpecFilter filter = filterbank->filters[band];
      const guint wanted = CLAMP (spec_divide_up (filter.count, terms), 1, SPEC_BAND_THREADS);
      for (guint rank = 0; rank < team && wanted <= team && 2 * wanted > team; rank++) {
        const SpecBandTask task = {filter.first_bin + rank, filter.first_weight + rank, band,
            spec_divide_up (filter.count - MIN (rank, filter.count), team), team};
        g_array_append_val (tasks, task);
      }
    }
  }
  backend->band_tasks = tasks->len;
  tables[0].contents =
      g_bytes_new_static (filterbank->weights, filterbank->weight_count * sizeof (float));
  tables[1].contents =
      g_bytes_new_take (g_array_free (tasks, FALSE), backend->band_tasks * sizeof (SpecBandTask));
}

void
spec_bands_describe_launch (SpecLaunch *launch)
{
  SpecRowArgs *args = launch->args;
  SpecTiling *tiling = &args->tiling;
  tiling->rank_bits = g_bit_storage (MIN (args->bands.count, SPEC_BAND_THREADS) - 1);
  tiling->tiles = spec_divide_up (args->bands.count, SPEC_BAND_THREADS);
  launch->threads = SPEC_BAND_THREADS;
  launch->blocks = spec_divide_up (spec_divide_up (tiling->rows, SPEC_BAND_ROWS) * tiling->tiles,
      SPEC_BAND_THREADS >> tiling->rank_bits);
  launch->shared_bytes = sizeof (float) * SPEC_BAND_ROWS * (SPEC_BAND_THREADS + 1);
}
