/* A plan is the analysis of one input format under one set of settings, as a list of stages.
 * Every back end computes from it. It never changes, so threads share it freely. */
#pragma once

#include "engine/base/arithmetic.h"
#include "engine/base/error.h"
#include "engine/plan/framing.h"
#include "engine/plan/stage.h"
#include "engine/plan/widening.h"

#define SPEC_MAX_STAGES 12

typedef struct {
  SpecFormat format;
  gboolean big_endian;
  gboolean planar;
  guint channels;
  gdouble rate;
  gboolean has_gaps; /* a single channel's samples may lie apart: see SpecSignals */
} SpecInput;

/* On the CPU, a synthesizer runs the transform of a plan of its own backwards. */
typedef enum {
  SPEC_FOR_ANALYSIS,
  SPEC_FOR_INVERSE,
  SPEC_FOR_GRADIENT,
} SpecPurpose;

typedef struct {
  SpecSettings settings; /* with `rate` and the frequency range filled in */
  SpecInput input;
  SpecInput frame_input; /* what frames are cut from: the input, or the resampler's planes */
  SpecShape output;
  SpecPurpose purpose;

  /* Run positions count samples at the analysis rate, `settings.rate`.
   * Frame k spans `span` samples from run position first_frame_start + k * hop_size. Its window
   * starts `window_offset` samples into that span. */
  guint span;
  gint64 first_frame_start;
  guint window_offset;
  gint64 center_offset; /* from position k * hop_size to the centre of frame k's window */
  SpecFraming framing;

  /* An array of `stage_count` stages. The pointers below point into it. */
  SpecStage stages[SPEC_MAX_STAGES];
  guint stage_count;
  const SpecResampling *resampling; /* NULL if the input is at the analysis rate */
  const SpecStage *frame;
  const SpecStage *spectrum;
  const SpecStage *products; /* NULL unless the output's rows are pairs of channels */
  const SpecStage *average;  /* NULL if every frame goes out on its own */

  char *warning;     /* for the user, such as of an empty mel band, or NULL */
  GPtrArray *tables; /* the memory that the stages point to */
} SpecPlan;

/* Fails with SPEC_ERROR_SETTINGS, before any large allocation. */
SpecPlan *spec_plan_new (const SpecSettings *settings, const SpecInput *input, GError **error);
SpecPlan *spec_plan_ref (SpecPlan *plan);
void spec_plan_unref (SpecPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (SpecPlan, spec_plan_unref)

/* A plan of the stages up to `last`, which is the spectrum or the filterbank after it, and whose
 * spectrum has this `output`. The window keeps the scaling. `whole` must not resample. */
SpecPlan *spec_plan_new_up_to (const SpecPlan *whole, const SpecStage *last, SpecOutput output);

/* A plan of the stages before the average, which gives every frame. */
SpecPlan *spec_plan_new_unaveraged (const SpecPlan *whole);

/* Refuses the settings that spec_plan_new () would refuse for every input. */
gboolean spec_plan_check_settings (const SpecSettings *settings, GError **error);

/* Refuses channels and rates that no plan can take. */
gboolean spec_plan_check_input (
    const SpecSettings *settings, const SpecInput *input, GError **error);

/* Refuses a run whose times pass SPEC_LONGEST_TIME. */
gboolean spec_plan_check_duration (const SpecPlan *plan, gint64 input_samples, GError **error);

/* Points just past the last stage, for loops over stages. */
static inline const SpecStage *
spec_plan_stages_end (const SpecPlan *plan)
{
  return plan->stages + plan->stage_count;
}

/* The filterbank that directly follows the spectrum, or NULL. Back ends fuse the two. */
static inline const SpecStage *
spec_plan_leading_filterbank (const SpecPlan *plan)
{
  const SpecStage *next = plan->spectrum + 1;
  return next < spec_plan_stages_end (plan) && next->kind == SPEC_STAGE_FILTERBANK ? next : NULL;
}

/* The frequencies that describe the output's axis, in Hz: the outer edges of mel bands, and
 * otherwise the centres of the first and the last bin. A DCT and a user's matrix have those of
 * their input. */
void spec_plan_get_frequency_range (const SpecPlan *plan, gdouble *first, gdouble *last);

/* The frames that make one output frame. 0 means that there is no fixed number. */
static inline guint
spec_plan_group_frames (const SpecPlan *plan)
{
  return plan->average ? plan->average->average.frames : 1;
}

/* How many real channels make one signal: 2 for I/Q, else 1. */
static inline guint
spec_plan_components (const SpecPlan *plan)
{
  return plan->settings.input == SPEC_INPUT_IQ ? 2 : 1;
}

/* Whether a frame's samples go in pairs into half as many complex points. */
static inline gboolean
spec_plan_packs_frames (const SpecPlan *plan)
{
  return plan->settings.fft_size % 2 == 0 && plan->settings.input == SPEC_INPUT_REAL;
}

/* The channels that the decode stage gives. I and Q count as two. */
static inline guint
spec_plan_decoded_channels (const SpecPlan *plan)
{
  return plan->stages[0].output.channels;
}

/* The transforms of one frame. I and Q count as one. */
static inline guint
spec_plan_transformed_channels (const SpecPlan *plan)
{
  return plan->spectrum->output.channels;
}

static inline gdouble
spec_plan_decode_scale (const SpecPlan *plan)
{
  return plan->stages[0].decode.scale;
}

/* Whether the resampler's output becomes float64, as widening.h explains. */
static inline gboolean
spec_plan_widens (const SpecPlan *plan)
{
  return plan->resampling && plan->frame_input.format == SPEC_FORMAT_F64;
}

/* `filter` is the plan's, or what the halvings leave of it. The caller adds any remainders. */
SpecWidening spec_plan_describe_widening (const SpecPlan *plan, const SpecResampling *filter);

/* Where the spectrum stage's first bin lies in the whole spectrum, counted from the lowest
 * frequency, which for I/Q is negative. */
static inline guint
spec_plan_first_kept_bin (const SpecPlan *plan)
{
  const gint negative_bins = spec_plan_components (plan) == 2 ? plan->settings.fft_size / 2 : 0;
  return plan->spectrum->output.axis.first_bin + negative_bins;
}

/* The most numbers that a row holds, from the output of `first` to that of the last stage. */
guint spec_plan_widest_row (const SpecPlan *plan, const SpecStage *first);

/* Says that a frame of a plan with pairs needs more memory than the limit, and how to need less.
 * Returns FALSE. */
gboolean spec_plan_refuse_pairs (
    const SpecPlan *plan, guint64 limit, guint64 needed, GError **error);

/* A whole run's length at the analysis rate, before and after pad-to-multiple. */
gint64 spec_plan_run_samples (const SpecPlan *plan, gint64 input_samples);
gint64 spec_plan_run_length (const SpecPlan *plan, gint64 input_samples);

/* The most input samples that last as long as `samples` at the analysis rate. */
static inline guint64
spec_plan_to_input_samples (const SpecPlan *plan, guint samples)
{
  return spec_divide_up ((guint64) samples * plan->framing.down, plan->framing.up);
}

/* After so many steps of `step` positions, the resampler is in the same phase again. */
gint64 spec_plan_count_repeat_steps (const SpecPlan *plan, gint64 step);

/* The frames of a whole run, after drop-last-frame and before averaging. */
gint64 spec_plan_count_frames (const SpecPlan *plan, gint64 input_samples);

/* The frames that a whole run gives out, after averaging. For average-time, it starts at time 0. */
gint64 spec_plan_count_output_frames (const SpecPlan *plan, gint64 input_samples);

/* The bytes of one sample of every channel. */
static inline gsize
spec_input_sample_bytes (const SpecInput *input)
{
  return (gsize) spec_format_bytes (input->format) * input->channels;
}

/* The bytes from one sample of a channel to its next. */
static inline gsize
spec_input_sample_stride (const SpecInput *input)
{
  return input->planar ? spec_format_bytes (input->format) : spec_input_sample_bytes (input);
}

/* Which of a run's output frames hold audio, and which only the zeros of pad-to-multiple. */

/* The first output frame whose centre lies in those zeros, or G_MAXINT64 if there are none. A run's
 * first frame always counts as audio. Both lengths are at the analysis rate. */
static inline gint64
spec_plan_find_audio_end (const SpecPlan *plan, gint64 run_samples, gint64 run_length)
{
  if (run_length == run_samples)
    return G_MAXINT64;
  const gint64 frames =
      (gint64) spec_divide_up (MAX (run_samples - plan->center_offset, 1), plan->settings.hop_size);
  return plan->settings.average ? (gint64) spec_divide_up (frames, plan->settings.average) : 1;
}

/* The output frames of a whole run that hold audio. */
gint64 spec_plan_count_audio_frames (const SpecPlan *plan, gint64 input_samples);

/* The run position of the first sample under a frame's window. */
static inline gint64
spec_plan_window_start (const SpecPlan *plan, gint64 frame)
{
  return plan->first_frame_start + plan->window_offset + frame * plan->settings.hop_size;
}

/* An interval of the clock, for average-time. Times are nanoseconds on that clock. */
typedef struct {
  gint64 start;          /* a multiple of average-time */
  gint64 first_position; /* in the run; negative if the run starts later */
  gint64 end_position;
} SpecInterval;

/* The interval that holds a run position. `origin` is the time of the run's first sample. */
SpecInterval spec_interval_find (const SpecPlan *plan, gint64 origin, gint64 position);

/* The duration of so many samples at the analysis rate, to the nearest nanosecond. */
static inline gint64
spec_plan_samples_to_time (const SpecPlan *plan, gint64 samples)
{
  return spec_framing_time_at (&plan->framing, samples);
}
