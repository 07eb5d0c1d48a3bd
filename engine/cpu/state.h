/* What the CPU back end's files share. Private to this folder. */
#pragma once

#include "engine/cpu/cpu.h"
#include "engine/cpu/kernel.h"

/* The decode stage, with stream pre-emphasis and padding: from a segment's bytes to floats. The
 * channels of a segment's second signal count on from those of its first. */

/* Finds the baseline of an output channel's window that starts at run position `start`. Returns how
 * many of the `frames` frames from there share it. The plan must be one that subtracts baselines.
 * If it resamples, `segment` is from spec_cpu_resample (). */
guint spec_cpu_find_baseline (const SpecPlan *plan, const SpecSegment *segment, guint channel,
    gint64 start, guint frames, gdouble *baseline);

/* Returns `count` samples of an output channel from run position `start`, which may lie outside the
 * run, less `baseline`. They are the segment's own where those serve as they are, else written to
 * `room`. If the plan resamples, `segment` is from spec_cpu_resample (). */
const float *spec_cpu_decode (const SpecPlan *plan, const SpecSegment *segment, guint channel,
    gint64 start, gsize count, gdouble baseline, float *room);

/* The same in float64, for F64 and S32, without the scale. `room` must hold one sample more. */
const gdouble *spec_cpu_decode_wide (const SpecPlan *plan, const SpecSegment *segment,
    guint channel, gint64 start, gsize count, gdouble *room);

/* The same for the resampler, which reads the input as it is, with zeros around what the segment
 * holds. */
const float *spec_cpu_decode_input (const SpecPlan *plan, const SpecSegment *segment, guint channel,
    gint64 start, gsize count, float *room);

/* The same for a plan that widens: in float64, without the scale, and with any offset going on
 * around what the segment holds. */
const gdouble *spec_cpu_decode_wide_input (const SpecPlan *plan, const SpecWidening *widening,
    const SpecSegment *segment, guint channel, gint64 start, gsize count, gdouble *room);

/* The bytes to prefetch for a channel's run positions from `start` to `end`. They may go on past
 * the segment, where the next job's samples often lie. */
SpecByteRange spec_cpu_locate (
    const SpecPlan *plan, const SpecSegment *segment, guint channel, gint64 start, gint64 end);

/* The resampling stage on the CPU. Each thread resamples just ahead of the frames that it is
 * transforming, so the samples stay in its cache and the memory does not grow with the job. */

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
  void *memory; /* of the tables, for g_free () */

  /* Only for a plan that widens. */
  SpecWidening widening;
  GBytes *remainders;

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
  float *outputs;        /* [spec_cpu_resampler_output_floats ()] */
  gdouble *wide_outputs; /* as many, if the plan widens */
  float *inputs;         /* [input_floats] */
  gdouble *wide_inputs;  /* as many, if the plan widens */
} SpecResampled;

/* Works out the sizes and allocates nothing. If the plan does not resample, they are all 0. */
void spec_cpu_resampler_init (SpecCpuResampler *resampler, const SpecPlan *plan);
void spec_cpu_resampler_fill_tables (SpecCpuResampler *resampler);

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

/* Takes one row through a range of a plan's row stages. */

/* Two rows that the stages write in turn. */
typedef struct {
  float *rows[2];
  float *frame; /* all the rows that the coherence reads */
} SpecRowScratch;

/* The size of that frame, which is 0 without a coherence. */
gsize spec_cpu_count_frame_bytes (const SpecPlan *plan);

/* The floats that row `index` of the scratch must hold for the stages from `first` on. */
gsize spec_cpu_row_scratch_floats (const SpecPlan *plan, const SpecStage *first, guint index);

/* The row of the scratch that a stage writes, unless it is the last. */
static inline float *
spec_cpu_stage_output (const SpecPlan *plan, const SpecStage *stage, const SpecRowScratch *scratch)
{
  return scratch->rows[(stage - plan->stages) % 2];
}

/* Runs the stages from `first` to before `end`, none of which is the average. The result goes to
 * `output`, or where that is NULL it may stay in the scratch. Returns the result. */
const float *spec_cpu_run_row_stages (SpecCpuKernelFamily kernels, const SpecPlan *plan,
    const SpecStage *first, const SpecStage *end, const float *row, const SpecRowScratch *scratch,
    float *output);

/* The totals that a thread adds up at a time: one channel's, or those of all pairs. */
gsize spec_cpu_count_totals (const SpecPlan *plan);

/* Finishes an average from such totals, of frames of that `weight`, and resets them. Then runs the
 * stages that follow, up to `end`. */
void spec_cpu_finish_average (SpecCpuKernelFamily kernels, const SpecPlan *plan,
    const SpecStage *end, gdouble *totals, gdouble weight, const SpecRowScratch *scratch,
    float *output);

/* The back end. */

/* One thread's memory. SpecTile describes the first four. */
typedef struct {
  float *points;
  float *bins;
  float *bands;
  float *work;
  gdouble *wide_window; /* for F64 and S32 with remove-trend */
  SpecRowScratch stages;
  gdouble *totals;
  float *spectra;              /* for pairs: [frames][channels][spec_cpu_spectrum_pitch ()] */
  float *products;             /* one row of those */
  SpecResampled *resampled[2]; /* the second is for the Q of I/Q */
} SpecScratch;

typedef struct {
  SpecBackend backend;
  SpecCpuResampler resampler;
  SpecTransform transform;
  SpecCpuKernelFamily kernels;
  const SpecCpuKernel *widest_kernel; /* of the family, before memory narrowed it */
  guint workers;
  SpecScratch *scratch; /* [workers] */
  void *memory;
} SpecCpuBackend;

/* The quickest kernel for a tile of so many frames. */
static inline const SpecCpuKernel *
spec_cpu_choose_kernel (const SpecCpuBackend *cpu, guint frames)
{
  SpecCpuKernelFamily kernels = cpu->kernels;
  while (kernels[1] && kernels[1]->lanes >= frames)
    kernels++;
  return kernels[0];
}

/* How many threads a job of this many frames can keep busy. */
guint spec_cpu_count_useful_threads (const SpecCpuBackend *cpu, guint64 frames);

/* The products of pairs of channels, from the spectra that a thread's scratch holds. */

static inline gsize
spec_cpu_spectrum_pitch (const SpecPlan *plan)
{
  return spec_cpu_frame_pitch (spec_shape_values (&plan->spectrum->output));
}

/* The floats from one frame's spectra to the next one's. The line to spare keeps the frames from
 * competing for a few places in the cache. */
static inline gsize
spec_cpu_spectra_pitch (const SpecPlan *plan)
{
  return spec_cpu_frame_pitch (
      spec_plan_transformed_channels (plan) * spec_cpu_spectrum_pitch (plan));
}

/* The frames that the scratch holds. So many are added up in float32. */
guint spec_cpu_count_paired_frames (const SpecPlan *plan);

/* Adds `frames` of the scratch's frames, from `first` on, to its totals. */
void spec_cpu_accumulate_products (const SpecCpuBackend *cpu, const SpecScratch *scratch,
    guint first, guint frames, gdouble weight);

/* Takes one of the scratch's frames through all the stages of a plan with no average. */
void spec_cpu_finish_products (
    const SpecCpuBackend *cpu, const SpecScratch *scratch, guint frame, float *output);

/* `input` and `output` are whole frames. */
void spec_cpu_take_coherence (const SpecStage *stage, const float *input, float *output);
