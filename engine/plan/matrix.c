/* The filterbank that a user gives as a matrix. */
#include "engine/plan/builder.h"

/* Leaves out the zeros at both ends of a row. */
static SpecFilter
find_filter (const gdouble *row, guint count)
{
  guint first = 0;
  while (first + 1 < count && row[first] == 0)
    first++;
  while (count > first + 1 && row[count - 1] == 0)
    count--;
  return (SpecFilter){first, count - first, 0};
}

gboolean
spec_plan_add_matrix (SpecPlan *plan, GError **error)
{
  const SpecTable *matrix = plan->settings.filterbank;
  if (!matrix)
    return TRUE;

  /* The frequency range has cropped the spectrum, and the columns outside it go unused. */
  const gdouble *kept = matrix->values + spec_plan_first_kept_bin (plan);
  SpecFilter *filters = spec_plan_new_table (plan, matrix->rows, sizeof *filters);
  guint weight_count = 0;
  for (gsize i = 0; i < matrix->rows; i++) {
    filters[i] = find_filter (kept + i * matrix->columns, plan->output.bins);
    filters[i].first_weight = weight_count;
    weight_count += filters[i].count;
  }

  float *weights = spec_plan_new_table (plan, weight_count, sizeof *weights);
  for (gsize i = 0; i < matrix->rows; i++) {
    for (guint k = 0; k < filters[i].count; k++) {
      const gdouble weight = kept[i * matrix->columns + filters[i].first_bin + k];
      if (!spec_store_weight (weight, &weights[filters[i].first_weight + k], error))
        return FALSE;
    }
  }
  spec_plan_append_filterbank (plan, (SpecFilterbankStage){filters, weights, weight_count},
      matrix->rows, (SpecAxis){.kind = SPEC_AXIS_FILTERBANK});
  return TRUE;
}
