#include "gst/elements/spectrogram/sizing.h"

#include "engine/base/workers.h"
#include "engine/run/framer.h"

#define KIB ((guint64) 1 << 10)
#define MIB ((guint64) 1 << 20)

/* A batch ends at the first of three limits. The CPU's are for each thread. */
typedef struct {
  guint64 input_bytes;
  guint64 output_bytes;
  guint64 points; /* of all its transforms, which bounds the wait for a flush */
  SpecSizes counts;
} Tuning;

/* clang-format off */
static const Tuning tunings[2][2] = {
  /*                input      output     points         lanes slots spare device */
  {/* CPU, file */ {512 * KIB, 512 * KIB,   4 * MIB, {0,   1,    3,    3,     0}},
   /* CPU, live */ {512 * KIB, 512 * KIB,   4 * MIB, {0,   1,    3,    3,     0}}},
  {/* GPU, file */ {  8 * MIB,  12 * MIB, 256 * MIB, {0,   3,    5,    2,    16}},
   /* GPU, live */ {  4 * MIB,   4 * MIB, 256 * MIB, {0,   2,    3,    3,    32}}},
};
/* clang-format on */

const SpecSizes spec_smallest_sizes = {.frames = 1, .lanes = 1, .slots = 2, .device_outputs = 2};

/* A live batch holds this much audio, or max-latency's if that is more. */
#define LIVE_BATCH_TIME (250 * GST_MSECOND)
/* No batch is cut below this for the stream's sake, in case the hints are wrong. */
#define SMALL_BATCH_FRAMES 32
/* The CPU computes up to this many frames side by side. */
#define VECTOR_FRAMES 16
#define MAX_BATCH_FRAMES (1 << 22)
/* More threads than this gain nothing from a larger batch. */
#define MAX_SCALED_THREADS 16

guint64
spec_sizes_host_bytes (const SpecSizes *sizes, const SpecPlan *plan)
{
  const guint64 sums = plan->settings.average == 1 ? 0 : plan->linear_values * sizeof (gdouble);
  return sizes->slots * spec_framer_slot_bytes (plan, sizes->frames) +
      (guint64) (sizes->lanes + sizes->spare_outputs) *
      spec_job_max_output_bytes (plan, sizes->frames) +
      sums * plan->output_channels;
}

static guint64
frames_for_speed (const SpecPlan *plan, const Tuning *tuning, guint threads)
{
  const SpecSettings *s = &plan->settings;
  const guint64 hop_bytes =
      (guint64) s->hop_size * plan->input.channels * spec_format_bytes (plan->input.format);
  const guint64 row_bytes = sizeof (float) * plan->output_values * plan->output_channels;

  guint64 frames = threads * tuning->points / ((guint64) s->fft_size * plan->output_channels);
  if (s->average != 0)
    frames = MIN (frames, MAX (threads * tuning->output_bytes / row_bytes, 1) * s->average);
  frames = MIN (frames, threads * tuning->input_bytes / hop_bytes);

  /* Frames that lie far apart are not worth the samples between them. */
  const guint64 least = (guint) s->hop_size <= plan->span ? threads * VECTOR_FRAMES : 1;
  return frames < least ? least : frames - frames % MIN (least, frames);
}

static guint64
frames_in_time (const SpecPlan *plan, GstClockTime time)
{
  const guint64 samples = gst_util_uint64_scale (time, plan->input.rate, GST_SECOND);
  const gint64 length = spec_plan_run_length (plan, MIN (samples, SPEC_RUN_OPEN));
  return MAX (length / plan->settings.hop_size + 2, SMALL_BATCH_FRAMES);
}

static guint
frames_wanted (const SpecPlan *plan, const SpecOptions *options, const SpecStreamHints *hints,
    const Tuning *tuning, gboolean on_gpu)
{
  const guint threads = options->threads ? options->threads : spec_usable_cores ();
  guint64 frames = options->batch_frames;
  if (frames == 0)
    frames = frames_for_speed (plan, tuning, on_gpu ? 1 : MIN (threads, MAX_SCALED_THREADS));

  /* Pinning takes time, so a short file takes no more than it can fill. */
  if (hints->live && options->batch_frames == 0)
    frames = MIN (frames, frames_in_time (plan, MAX (LIVE_BATCH_TIME, options->max_latency)));
  else if (!hints->live && hints->duration != 0 && GST_CLOCK_TIME_IS_VALID (hints->duration))
    frames = MIN (frames, frames_in_time (plan, hints->duration));
  return MIN (frames, MAX_BATCH_FRAMES);
}

void
spec_sizes_choose (SpecSizes *sizes, const SpecPlan *plan, const SpecOptions *options,
    const SpecStreamHints *hints, gboolean on_gpu, guint64 reserved)
{
  const Tuning *tuning = &tunings[on_gpu != FALSE][hints->live != FALSE];
  *sizes = tuning->counts;
  sizes->frames = frames_wanted (plan, options, hints, tuning, on_gpu);

  /* The other half lets the CPU back end use wide vectors and many threads. */
  const guint64 budget = (options->memory_limit - reserved) / 2;
  while (sizes->frames > 1 && spec_sizes_host_bytes (sizes, plan) > budget)
    sizes->frames -= (sizes->frames + 7) / 8;
  if (spec_sizes_host_bytes (sizes, plan) > budget)
    *sizes = spec_smallest_sizes;
  sizes->frames = spec_framer_round_batch (plan, sizes->frames);
}
