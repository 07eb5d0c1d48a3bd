/* The resampling stage on the CPU. Each thread resamples just ahead of the frames that it is
 * transforming, so the samples stay in its cache and the memory does not grow with the job. */
#pragma once

#include "engine/backend/job.h"
#include "engine/cpu/kernel.h"

/* It never changes once its tables are filled, so threads share it. */
typedef struct {
  const SpecPlan *plan;

  /* Halving the rate first, as often as the plan allows, shortens the filter that is left. */
  float halving_weights[SPEC_HALVING_REACH + 1];
  SpecResampling filter;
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

/* What resampling adds to each frame of one output channel, counted in the products of a polyphase
 * sum that would take as long. */
guint64 spec_cpu_resampler_count_products (const SpecCpuResampler *resampler);

/* The room for outputs that serves `frames` frames at a time. */
gsize spec_cpu_resampler_output_floats (const SpecCpuResampler *resampler, guint frames);

/* Makes `resampled` hold the positions `needed` of a channel, and perhaps later ones up to
 * `wanted_end`. Returns the segment as the frame stage sees it, with that one channel in every
 * plane. */
SpecSegment spec_cpu_resample (const SpecCpuResampler *resampler, const SpecCpuKernel *kernel,
    const SpecSegment *segment, guint channel, SpecSampleRange needed, gint64 wanted_end,
    SpecResampled *resampled);
