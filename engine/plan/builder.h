/* What the files that build a plan share. Private to this folder. */
#pragma once

#include "engine/plan/plan.h"

/* Appends a stage that takes the plan's output so far. `output` becomes the plan's output. The
 * caller fills in the stage's constants. */
static inline SpecStage *
spec_plan_append (SpecPlan *plan, SpecStageKind kind, SpecShape output)
{
  g_assert (plan->stage_count < SPEC_MAX_STAGES);
  SpecStage *stage = &plan->stages[plan->stage_count++];
  *stage = (SpecStage){.kind = kind, .input = plan->output, .output = output};
  plan->output = output;
  return stage;
}

/* Returns zeroed memory that is freed with the plan. */
static inline void *
spec_plan_new_table (SpecPlan *plan, gsize count, gsize size)
{
  void *table = g_malloc0_n (count, size);
  g_ptr_array_add (plan->tables, table);
  return table;
}

/* Adds whole sentences to the plan's warning. */
void spec_plan_warn (SpecPlan *plan, const char *format, ...) G_GNUC_PRINTF (2, 3);

/* Each of these appends its stage if the plan's settings call for it, or refuses the settings. */
gboolean spec_plan_add_mel (SpecPlan *plan, GError **error);
gboolean spec_plan_add_bands (SpecPlan *plan, GError **error);
gboolean spec_plan_add_matrix (SpecPlan *plan, GError **error);
gboolean spec_plan_add_bin_gains (SpecPlan *plan, GError **error);

/* For output=cross and coherence. It comes after the average's builder. */
gboolean spec_plan_turn_to_pairs (SpecPlan *plan, GError **error);

/* Refuses a window that is zero at every sample. */
gboolean spec_window_check (const SpecSettings *settings, GError **error);

/* Writes the `window-size` weights that SpecFrameStage describes. */
gboolean spec_window_fill (const SpecPlan *plan, float *weights, GError **error);
