/* A job is a list of segments, and a segment is some frames of one run with all the samples that
 * they read. A job is therefore self-contained, and any back end can compute it or redo it.
 *
 * Padding is never stored. A back end finds the sample for a position outside the run with
 * spec_padded_index (). */
#pragma once

#include "engine/plan/plan.h"

/* Mirrored ends and stream pre-emphasis read this far outside a frame's span. */
#define SPEC_SAMPLES_BEFORE_SPAN 2
#define SPEC_SAMPLES_AFTER_SPAN 1

/* The length of a run that has not ended. */
#define SPEC_RUN_OPEN (G_MAXINT64 / 4)

static inline SpecExtent
spec_open_extent (const SpecPlan *plan)
{
  return (SpecExtent){SPEC_RUN_OPEN, SPEC_RUN_OPEN, SPEC_RUN_OPEN / plan->framing.hop};
}

typedef enum {
  SPEC_MEMORY_PLAIN,
  SPEC_MEMORY_PINNED,
  SPEC_MEMORY_DEVICE, /* GPU back ends only */
} SpecMemoryKind;

/* Signals of one shape that lie at even steps in memory, such as the rows of an array. All zeros
 * describe a single, packed signal. */
typedef struct {
  gsize count;
  gssize stride; /* bytes from one signal to the next */

  guint sample_stride; /* in bytes, if a single channel has gaps between its samples */

  /* Optional: each signal's samples, where the rest is padding. Its output ends with zeros. A
   * length in device memory that is out of range gives NaN instead. */
  const gint64 *lengths;
  gboolean lengths_on_device;

  /* Bytes from one signal's output to the next, unless they follow each other. */
  gsize output_stride;
} SpecSignals;

static inline gsize
spec_signals_count (const SpecSignals *signals)
{
  return MAX (signals->count, 1);
}

typedef struct {
  /* The input's samples [first_sample, first_sample + sample_count), in its own format and at its
   * own rate, aligned to a sample's size (S24: to a byte). They include every real sample that the
   * frames read, and number at most spec_segment_max_samples (). There may be none. A resampler
   * takes the samples that a segment does not hold for zeros. */
  const guint8 *samples;
  gint64 first_sample;
  gint64 sample_count;
  gsize plane_stride; /* for planar input, the bytes from one channel to the next */

  /* These count at the analysis rate. Positions from run_samples to run_length are
   * pad-to-multiple's zeros, which stream pre-emphasis counts as part of the run. Both are
   * SPEC_RUN_OPEN until the run ends. */
  gint64 run_samples;
  gint64 run_length;

  gint64 first_frame; /* counted from the run's start */
  guint frames;       /* at least 1 */

  SpecTrim trim; /* only where the frames make one group, and `intervals` is 0 */

  float *output; /* [signals][output frames][channels][values] */

  /* The rest is for a segment that has a job to itself. Any other has at most a sample stride,
   * which is the same throughout its job. Lengths and intervals are for the caller's CUDA stream.
   *
   * The segment stands for the same frames of each of `signals`, and describes the first. With
   * lengths, it describes that with all its padding, which makes `padded_samples` input samples. */
  SpecSignals signals;
  gint64 padded_samples;

  /* If `intervals` is not 0, the groups are so many rows of average-time, for a run that starts at
   * time 0. Their frames outside the segment are left out. */
  gint64 first_interval;
  guint intervals;
} SpecSegment;

/* Whether each signal or group of a segment may have another number of frames. */
static inline gboolean
spec_segment_is_ragged (const SpecSegment *segment)
{
  return segment->signals.lengths || segment->intervals;
}

static inline gsize
spec_segment_sample_stride (const SpecInput *input, const SpecSegment *segment)
{
  const guint stride = segment->signals.sample_stride;
  return stride ? stride : spec_input_sample_stride (input);
}

typedef struct {
  const SpecSegment *segments;
  guint segment_count; /* from 1 to SPEC_MAX_SEGMENTS */
  SpecMemoryKind samples_memory;
  SpecMemoryKind output_memory;

  /* In a whole job, each segment starts a group of `average` frames and gives a finished frame for
   * each group; its last group may be short. In a partial job, each segment lies within one group
   * and stops after the average stage. It gives one frame, the mean or maximum of its own. */
  gboolean partial;
} SpecJob;

static inline guint
spec_job_frames (const SpecJob *job)
{
  guint frames = 0;
  for (guint i = 0; i < job->segment_count; i++)
    frames += job->segments[i].frames * spec_signals_count (&job->segments[i].signals);
  return frames;
}

/* The most run positions that a segment's frames read. */
static inline gint64
spec_segment_max_positions (const SpecPlan *plan, guint frames)
{
  return (gint64) (frames - 1) * plan->settings.hop_size + plan->span + SPEC_SAMPLES_BEFORE_SPAN +
      SPEC_SAMPLES_AFTER_SPAN;
}

/* The most input samples that those are made from. */
static inline gint64
spec_segment_max_samples (const SpecPlan *plan, guint frames)
{
  const gint64 positions = spec_segment_max_positions (plan, frames);
  return plan->resampling ? spec_resampling_max_inputs (plan->resampling, positions) : positions;
}

/* From `start` to before `end`. */
typedef struct {
  gint64 start;
  gint64 end;
} SpecSampleRange;

/* The run positions that frames [first, end) may read. The range may reach past the run. */
static inline SpecSampleRange
spec_frames_position_range (const SpecPlan *plan, gint64 first, gint64 end)
{
  const gint64 start =
      plan->first_frame_start + first * plan->settings.hop_size - SPEC_SAMPLES_BEFORE_SPAN;
  return (SpecSampleRange){MAX (start, 0), start + spec_segment_max_positions (plan, end - first)};
}

/* The input samples that those are made from. */
static inline SpecSampleRange
spec_frames_sample_range (const SpecPlan *plan, gint64 first, gint64 end)
{
  const SpecSampleRange positions = spec_frames_position_range (plan, first, end);
  if (!plan->resampling)
    return positions;
  const gint64 start = spec_resampling_input_start (plan->resampling, positions.start);
  return (SpecSampleRange){
      MAX (start, 0), spec_resampling_input_end (plan->resampling, positions.end - 1)};
}

/* The positions that must be resampled for `count` of a segment's frames, from its frame `first`
 * on. The range is empty if they lie wholly past the run's samples. */
static inline SpecSampleRange
spec_segment_resampled_range (
    const SpecPlan *plan, const SpecSegment *segment, guint first, guint count)
{
  const gint64 frame = segment->first_frame + first;
  const SpecSampleRange range = spec_frames_position_range (plan, frame, frame + count);
  return (SpecSampleRange){range.start, CLAMP (segment->run_samples, range.start, range.end)};
}

/* Some of a segment's frames, with only the samples that they read. `first_frame` counts from the
 * run's start. */
static inline SpecSegment
spec_segment_cut (const SpecPlan *plan, const SpecSegment *whole, gint64 first_frame, guint frames)
{
  const SpecSampleRange range = spec_frames_sample_range (plan, first_frame, first_frame + frames);
  const gint64 end = whole->first_sample + whole->sample_count;
  SpecSegment piece = *whole;
  piece.first_sample = CLAMP (range.start, whole->first_sample, end);
  piece.sample_count = CLAMP (range.end, piece.first_sample, end) - piece.first_sample;
  piece.samples +=
      (piece.first_sample - whole->first_sample) * spec_segment_sample_stride (&plan->input, whole);
  piece.first_frame = first_frame;
  piece.frames = frames;
  return piece;
}

/* The run position of the first sample under the segment's first window. */
static inline gint64
spec_segment_window_start (const SpecPlan *plan, const SpecSegment *segment)
{
  return spec_plan_window_start (plan, segment->first_frame);
}

/* The frames of a segment that make one output frame, or the most of any of its intervals. */
static inline guint
spec_segment_group (const SpecPlan *plan, const SpecSegment *segment, gboolean partial)
{
  if (segment->intervals)
    return MIN (spec_framing_count_most_row_frames (&plan->framing), segment->frames);
  const guint average = spec_plan_group_frames (plan);
  return partial || average == 0 ? segment->frames : MIN (average, segment->frames);
}

/* For one of its signals. */
static inline guint
spec_segment_output_frames (const SpecPlan *plan, const SpecSegment *segment, gboolean partial)
{
  return segment->intervals
      ? segment->intervals
      : spec_divide_up (segment->frames, spec_segment_group (plan, segment, partial));
}

/* Points just past the last stage that a job runs. */
static inline const SpecStage *
spec_job_stages_end (const SpecPlan *plan, gboolean partial)
{
  return partial ? plan->average + 1 : spec_plan_stages_end (plan);
}

static inline const SpecShape *
spec_job_output_shape (const SpecPlan *plan, gboolean partial)
{
  return partial ? &plan->average->output : &plan->output;
}

static inline gsize
spec_segment_signal_bytes (const SpecPlan *plan, const SpecSegment *segment, gboolean partial)
{
  return spec_segment_output_frames (plan, segment, partial) *
      spec_shape_frame_bytes (spec_job_output_shape (plan, partial));
}

static inline gsize
spec_segment_output_bytes (const SpecPlan *plan, const SpecSegment *segment, gboolean partial)
{
  return spec_signals_count (&segment->signals) *
      spec_segment_signal_bytes (plan, segment, partial);
}

static inline gsize
spec_segment_output_stride (const SpecPlan *plan, const SpecSegment *segment, gboolean partial)
{
  const gsize stride = segment->signals.output_stride;
  return stride ? stride : spec_segment_signal_bytes (plan, segment, partial);
}

/* The most that a job of `frames` frames in `segments` segments writes, whether whole or partial.
 */
static inline gsize
spec_job_max_output_bytes (const SpecPlan *plan, guint frames, guint segments)
{
  const guint average = spec_plan_group_frames (plan);
  const gsize groups =
      MIN ((average ? spec_divide_up (frames, average) : 1) + segments - 1, frames);
  const gsize whole = groups * spec_shape_frame_bytes (&plan->output);
  const gsize partial =
      plan->average ? MIN (segments, frames) * spec_shape_frame_bytes (&plan->average->output) : 0;
  return MAX (whole, partial);
}
