/* Cross-spectra and coherence on the CPU. */
#include "engine/cpu/state.h"

/* The spectra of one thread take at most so many bytes, unless one frame's take more. */
#define MOST_SPECTRA_BYTES (32 << 20)

/* So many floats of every channel and frame stay in the cache while all the pairs read them. */
#define CACHED_VALUES 128

guint
spec_cpu_count_paired_frames (const SpecPlan *plan)
{
  const gsize fitting = MOST_SPECTRA_BYTES / sizeof (float) / spec_cpu_spectra_pitch (plan);
  return CLAMP (fitting, 1, SPEC_CPU_MAX_LANES);
}

/* Writes the sums of the pair's values from `start` to before `end`, to their places in the
 * scratch's row of products. */
static void
add_up (const SpecCpuBackend *cpu, const SpecScratch *scratch, SpecPair pair, guint first_frame,
    guint frames, gsize start, gsize end)
{
  const SpecPlan *plan = cpu->transform.plan;
  const gsize pitch = spec_cpu_spectra_pitch (plan), row = spec_cpu_spectrum_pitch (plan);
  const float *spectra = scratch->spectra + first_frame * pitch + start;
  cpu->widest_kernel->add_up_products (spectra + pair.first * row, spectra + pair.second * row,
      pitch, frames, spec_round_up (end - start, SPEC_CPU_MAX_LANES), scratch->products + start);

  /* The imaginary part is 0 at both of these bins. */
  for (guint i = 0; i < 2; i++) {
    const gsize real = 2 * (gsize) plan->products->products.halved_bins[i];
    if (real >= start && real < end)
      scratch->products[real] *= 0.5F;
  }
}

void
spec_cpu_accumulate_products (const SpecCpuBackend *cpu, const SpecScratch *scratch, guint first,
    guint frames, gdouble weight)
{
  const SpecStage *stage = cpu->transform.plan->products;
  const gsize values = spec_shape_values (&stage->output);
  for (gsize start = 0; start < values; start += CACHED_VALUES) {
    const gsize end = MIN (start + CACHED_VALUES, values);
    for (gsize row = 0; row < stage->output.channels; row++) {
      add_up (cpu, scratch, stage->products.pairs[row], first, frames, start, end);
      cpu->widest_kernel->accumulate (FALSE, scratch->products + start, end - start, weight,
          scratch->totals + row * values + start);
    }
  }
}

void
spec_cpu_finish_products (
    const SpecCpuBackend *cpu, const SpecScratch *scratch, guint frame, float *output)
{
  const SpecPlan *plan = cpu->transform.plan;
  const SpecStage *stage = plan->products, *end = spec_plan_stages_end (plan);
  const gsize values = spec_shape_values (&stage->output);
  for (gsize row = 0; row < stage->output.channels; row++) {
    float *finished = output + row * spec_shape_values (&plan->output);
    add_up (cpu, scratch, stage->products.pairs[row], frame, 1, 0, values);
    if (stage + 1 == end)
      memcpy (finished, scratch->products, values * sizeof (float));
    else
      spec_cpu_run_row_stages (
          cpu->kernels, plan, stage + 1, end, scratch->products, &scratch->stages, finished);
  }
}

void
spec_cpu_take_coherence (const SpecStage *stage, const float *input, float *output)
{
  const gsize bins = stage->output.bins;
  for (gsize row = 0; row < stage->output.channels; row++) {
    const SpecCoherenceRows rows = stage->coherence.rows[row];
    const float *cross = input + 2 * bins * rows.cross;
    const float *first = input + 2 * bins * rows.first_power;
    const float *second = input + 2 * bins * rows.second_power;
    for (gsize k = 0; k < bins; k++)
      output[row * bins + k] =
          spec_coherence (cross[2 * k], cross[2 * k + 1], 1 / first[2 * k], 1 / second[2 * k]);
  }
}
