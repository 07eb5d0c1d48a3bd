/* The parts of spec_plan_new (). Each fills in its own fields of a plan whose settings and input
 * are in place. Private to this folder. */
#pragma once

#include "engine/plan/plan.h"

/* `window` and `halve_edge_bins`. */
gboolean spec_plan_build_window (SpecPlan *plan, GError **error);

/* The mel tables, the kept bins that they read, and the warning about empty bands. */
void spec_plan_build_mel (SpecPlan *plan);

/* The log's constants and `dct`. */
void spec_plan_build_finish (SpecPlan *plan);

static inline gdouble
spec_plan_bin_frequency (const SpecPlan *plan, guint bin)
{
  return (gdouble) bin * plan->input.rate / plan->settings.fft_size;
}
