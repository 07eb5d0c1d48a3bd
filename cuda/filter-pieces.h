/* Shares a filterbank out among the threads of a fused kernel. */
#pragma once

#include "cuda/gpu-backend.h"

/* The filterbank that a fused kernel applies, or NULL. One that is too large for a
 * SpecFilterPiece's fields is left to a kernel of its own. */
const SpecStage *spec_filter_pieces_stage (const SpecPlan *plan);

/* Makes the tables, and fills in the counts of `args`. A row in shared memory has room for
 * `most_row_floats`. Returns how many it needs: for the bins, and the partial sums behind them. */
guint spec_filter_pieces_build (const SpecPlan *plan, guint threads, guint most_row_floats,
    SpecGpuTable *tables, SpecFilterbankArgs *args);
