/* The window of a plan. */
#pragma once

#include "engine/plan/plan.h"

/* Refuses a window that is zero at every sample. */
gboolean spec_window_check (const SpecSettings *settings, GError **error);

/* Writes the `window-size` weights that SpecFrameStage describes. */
gboolean spec_window_fill (const SpecPlan *plan, float *weights, GError **error);
