/* Chooses how the planned kernel transforms a size. */
#pragma once

#include <glib.h>

#include "cuda/kernels/args.h"

/* Whether the planned kernel takes real frames of this size. */
gboolean spec_planner_takes (guint fft_size);

/* Gives the shape's points, threads, frames and radices. With `has_rows`, each frame needs half as
 * much shared memory again. */
SpecPlannedShape spec_planner_choose (guint fft_size, gboolean has_rows);
