/* What an analysis costs on the CPU. The figures are those of one server core with AVX2, from the
 * benchmark's `cpu` and `resample` rows, and are good to a factor of about two. */
#include <math.h>

#include "engine/base/workers.h"
#include "engine/cpu/cpu.h"
#include "engine/cpu/resampler.h"

/* In ns: for each of a complex FFT's n log2 n, with the window and the power; and for each product
 * of a sample or a bin with a weight. */
#define FFT_COST 0.17
#define POLYPHASE_COST 0.025
#define MATRIX_COST 0.1

/* SSE2 and NEON take this many times as long. */
#define NARROW_VECTOR_COST 2.5

/* Further threads share cores and memory, so each adds this much of one core's speed. */
#define FURTHER_THREAD_GAIN 0.5

static gdouble
cost_of_frame (SpecPlan *plan)
{
  SpecTransform transform = {0};
  spec_transform_init (&transform, plan);
  const gdouble points = transform.fft.size;
  gdouble cost =
      FFT_COST * points * log2 (points + 1) * (spec_transform_convolves (&transform) ? 2 : 1);
  spec_transform_clear (&transform);

  gdouble share = 1; /* of the frames that reach the stage */
  for (const SpecStage *stage = plan->spectrum; stage < spec_plan_stages_end (plan); stage++) {
    if (stage->kind == SPEC_STAGE_AVERAGE)
      share = stage->average.frames ? 1.0 / stage->average.frames : 0;
    else if (stage->kind == SPEC_STAGE_FILTERBANK)
      cost += share * MATRIX_COST * stage->filterbank.weight_count;
    else if (stage->kind == SPEC_STAGE_DCT)
      cost += share * MATRIX_COST * stage->input.bins * stage->output.bins;
  }
  return cost;
}

static gdouble
cost_of_resampling_a_frame (const SpecPlan *plan)
{
  SpecCpuResampler resampler;
  spec_cpu_resampler_init (&resampler, plan);
  return POLYPHASE_COST * (gdouble) spec_cpu_resampler_count_products (&resampler);
}

gdouble
spec_cpu_estimate_seconds (SpecPlan *plan, gdouble duration, guint threads)
{
  const SpecSettings *s = &plan->settings;
  const gdouble frames = duration * s->rate / s->hop_size * plan->frame->output.channels;
  const gdouble cost = frames * (cost_of_frame (plan) + cost_of_resampling_a_frame (plan));

  const guint cores = spec_usable_cores ();
  const gdouble speed = 1 + FURTHER_THREAD_GAIN * ((threads ? MIN (threads, cores) : cores) - 1);
  const gboolean is_narrow = spec_cpu_kernel_family (0)[0] == &spec_cpu_kernel_baseline;
  return 1e-9 * cost * (is_narrow ? NARROW_VECTOR_COST : 1) / speed;
}
