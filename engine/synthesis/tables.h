/* Which settings the inverse and gradients take, and the tables that their steps read. */
#pragma once

#include "engine/backend/steps.h"
#include "engine/plan/plan.h"

typedef enum {
  SPEC_TASK_ANALYSIS, /* an executor's; the others are a synthesizer's */
  SPEC_TASK_INVERSE,
  SPEC_TASK_INVERSE_GRADIENT,
  SPEC_TASK_GRADIENT,
} SpecTask;

/* Refuses by name each setting that the task cannot undo. */
gboolean spec_task_check (SpecTask task, const SpecPlan *plan, GError **error);

/* The fewest samples that give so many frames, with the zeros of pad-to-multiple counted in. */
gint64 spec_plan_count_least_samples (const SpecPlan *plan, gint64 frames);

/* Returns the `hop-size` gains of an envelope, and fills in its `factor` and `least`. `plan` has
 * the window as it is, and the spectra were made with `gain`. */
GBytes *spec_envelope_new_gains (const SpecPlan *plan, gdouble gain, SpecEnvelope *envelope);

/* Returns the window that a gradient's frames are weighed with. */
GBytes *spec_gradient_new_window (const SpecPlan *plan);

/* Returns the window as a fused synthesis applies it. Bin k of a folded row's transform gives the
 * samples k and size - k, and the table has a row of weights for each of those. They include the
 * `gains`, unless that is NULL. */
GBytes *spec_windows_new_by_bin (const SpecWindows *windows, GBytes *window, GBytes *gains);

/* Returns the `terms` of a SpecSpectra, and its two tables. */
guint spec_filterbank_transpose (const SpecStage *stage, GBytes **first_bands, GBytes **weights);
