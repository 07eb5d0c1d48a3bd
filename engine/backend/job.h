/* A job is self-contained: samples in, frames out. Padding is never stored; a back end finds the
 * sample for a position outside the run with spec_padded_index (). */
#pragma once

#include "engine/plan/plan.h"

/* Mirrored ends and stream pre-emphasis read this far outside a frame's span. */
#define SPEC_JOB_SAMPLES_BEFORE 2
#define SPEC_JOB_SAMPLES_AFTER 1

/* The length of a run that has not ended. */
#define SPEC_RUN_OPEN (G_MAXINT64 / 4)

typedef enum {
  SPEC_MEMORY_PLAIN,
  SPEC_MEMORY_PINNED,
  SPEC_MEMORY_DEVICE, /* GPU back ends only */
} SpecMemoryKind;

typedef struct {
  /* Run positions [first_sample, first_sample + sample_count) in the input's own format, aligned
   * to a sample's size (S24: to a byte). They include every real sample that the frames read, and
   * number at most spec_job_max_samples (). There may be none. */
  const guint8 *samples;
  SpecMemoryKind samples_memory;
  gint64 first_sample;
  gint64 sample_count;
  gsize plane_stride; /* planar input: bytes from one channel to the next */

  /* Positions from run_samples to run_length are pad-to-multiple's zeros, which stream
   * pre-emphasis counts as part of the run. Both are SPEC_RUN_OPEN until the run ends. */
  gint64 run_samples;
  gint64 run_length;

  gint64 first_frame; /* counted from the run's start */
  guint frames;       /* at least 1 */

  /* A whole job starts a group of `average` frames and gives a finished row for each group; the
   * last may be short. A partial job lies within one group and gives one row of `linear_values`
   * a channel: its own frames' mean or maximum. With average=0 every job is partial. */
  gboolean partial;
  float *output; /* [rows][output_channels][values] */
  SpecMemoryKind output_memory;
} SpecJob;

static inline gint64
spec_job_max_samples (const SpecPlan *plan, guint frames)
{
  return (gint64) (frames - 1) * plan->settings.hop_size + plan->span + SPEC_JOB_SAMPLES_BEFORE +
      SPEC_JOB_SAMPLES_AFTER;
}

/* The run position of the first sample under the job's first window. */
static inline gint64
spec_job_window_start (const SpecPlan *plan, const SpecJob *job)
{
  return plan->first_frame_start + job->first_frame * plan->settings.hop_size + plan->window_offset;
}

/* The frames that make one output row. */
static inline guint
spec_job_group (const SpecPlan *plan, const SpecJob *job)
{
  return job->partial ? job->frames : MIN ((guint) plan->settings.average, job->frames);
}

static inline guint
spec_job_rows (const SpecPlan *plan, const SpecJob *job)
{
  return (job->frames - 1) / spec_job_group (plan, job) + 1;
}

static inline gsize
spec_job_output_bytes (const SpecPlan *plan, const SpecJob *job)
{
  const gsize values = job->partial ? plan->linear_values : plan->output_values;
  return values * plan->output_channels * spec_job_rows (plan, job) * sizeof (float);
}

/* The most that any job of up to `frames` frames writes. */
static inline gsize
spec_job_max_output_bytes (const SpecPlan *plan, guint frames)
{
  const guint average = plan->settings.average;
  const gsize whole = average ? (gsize) ((frames - 1) / average + 1) * plan->output_values : 0;
  const gsize partial = average == 1 ? 0 : plan->linear_values;
  return MAX (whole, partial) * plan->output_channels * sizeof (float);
}
