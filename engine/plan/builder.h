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

/* Each of these appends its stage if the plan's settings call for it, or refuses the settings.
 * plan.c lists them in order. */
typedef gboolean (*SpecStageBuilder) (SpecPlan *plan, GError **error);

gboolean spec_plan_add_decode (SpecPlan *plan, GError **error);
gboolean spec_plan_add_resample (SpecPlan *plan, GError **error);
gboolean spec_plan_add_frame (SpecPlan *plan, GError **error);
gboolean spec_plan_add_spectrum (SpecPlan *plan, GError **error);
gboolean spec_plan_add_mel (SpecPlan *plan, GError **error);
gboolean spec_plan_add_bands (SpecPlan *plan, GError **error);
gboolean spec_plan_add_matrix (SpecPlan *plan, GError **error);
gboolean spec_plan_add_bin_gains (SpecPlan *plan, GError **error);
gboolean spec_plan_add_average (SpecPlan *plan, GError **error);
gboolean spec_plan_add_interval_average (SpecPlan *plan, GError **error);
gboolean spec_plan_add_log (SpecPlan *plan, GError **error);
gboolean spec_plan_add_dct (SpecPlan *plan, GError **error);
gboolean spec_plan_add_float16 (SpecPlan *plan, GError **error);

/* Rounds a filterbank's weight to a float, or refuses one that does not fit. */
gboolean spec_store_weight (gdouble weight, float *stored, GError **error);

/* Appends a filterbank with `bands` filters, whose tables the plan owns already. */
void spec_plan_append_filterbank (
    SpecPlan *plan, SpecFilterbankStage filterbank, guint bands, SpecAxis axis);
