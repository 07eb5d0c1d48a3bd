/* The resampling stage on the CPU. Each thread resamples just ahead of the frames that it is
 * transforming, so the samples stay in its cache and the memory does not grow with the job. */
#pragma once

#include "engine/backend/job.h"
#include "engine/cpu/kernel.h"

/* It never changes once its tables are filled, so threads share it. */
typedef struct {
  const SpecPlan *plan;
  gboolean is_polyphase;
  SpecPolyphaseTable polyphase;
  SpecCubicTable cubics;
  gsize table_bytes;
  void *memory;

  /* Outputs are computed in whole periods, and up to a block of them at a time. For cubics, a
   * period is one output. */
  guint period_outputs;
  guint block_periods;
  gsize input_floats; /* that a block reads */
} SpecCpuResampler;

/* The part of one channel that a thread has resampled last. */
typedef struct {
  const SpecSegment *segment; /* NULL while it holds nothing */
  guint channel;
  SpecSampleRange held;
  float *outputs; /* [spec_cpu_resampler_output_floats ()] */
  float *inputs;  /* [input_floats] */
} SpecResampled;

/* Works out the sizes and allocates nothing. If the plan does not resample, they are all 0. */
void spec_cpu_resampler_init (SpecCpuResampler *resampler, const SpecPlan *plan);
void spec_cpu_resampler_fill_tables (SpecCpuResampler *resampler);
void spec_cpu_resampler_clear (SpecCpuResampler *resampler);

/* The products that resampling adds to each frame of one output channel. */
static inline guint64
spec_cpu_count_frame_products (const SpecPlan *plan)
{
  const guint64 samples = MIN ((guint) plan->settings.hop_size, plan->span);
  return plan->resampling ? samples * spec_plan_components (plan) * plan->resampling->taps : 0;
}

/* The room for outputs that serves `frames` frames at a time. */
gsize spec_cpu_resampler_output_floats (const SpecCpuResampler *resampler, guint frames);

/* Makes `resampled` hold the positions `needed` of a channel, and perhaps later ones up to
 * `wanted_end`. Returns the segment as the frame stage sees it, with that one channel in every
 * plane. */
SpecSegment spec_cpu_resample (const SpecCpuResampler *resampler, const SpecCpuKernel *kernel,
    const SpecSegment *segment, guint channel, SpecSampleRange needed, gint64 wanted_end,
    SpecResampled *resampled);
