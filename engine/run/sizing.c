#include "engine/run/sizing.h"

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
  /*                input      output     points             jobs slots outputs: host, device */
  {/* CPU, file */ {512 * KIB, 512 * KIB,   4 * MIB, {0, 1,  1,   3,             4,     0}},
   /* CPU, live */ {512 * KIB, 512 * KIB,   4 * MIB, {0, 1,  1,   3,             4,     0}}},
  {/* GPU, file */ {  8 * MIB,  12 * MIB, 256 * MIB, {0, 1,  3,   5,             5,    16}},
   /* GPU, live */ {  4 * MIB,   4 * MIB, 256 * MIB, {0, 1,  2,   3,             5,    32}}},
};
/* clang-format on */

/* A live batch holds this much audio, or max-latency's if that is more. */
#define LIVE_BATCH_TIME (250 * SPEC_MILLISECOND)
/* No batch is cut below this for the stream's sake, in case its workload is described wrongly. */
#define SMALL_BATCH_FRAMES 32
/* The CPU computes up to this many frames side by side. */
#define VECTOR_FRAMES 16
#define MAX_BATCH_FRAMES (1 << 22)
/* More threads than this gain nothing from a larger batch. */
#define MAX_SCALED_THREADS 16

SpecSizes
spec_sizes_smallest (const SpecWorkload *workload)
{
  SpecSizes sizes = {.frames = 1, .segments = 1};
  sizes.jobs_in_flight = workload->use != SPEC_USE_CALLER_STREAM;
  if (workload->use == SPEC_USE_STREAM) {
    sizes.slots = sizes.device_outputs = 2;
    sizes.host_outputs = 1;
  }
  return sizes;
}

guint64
spec_sizes_host_bytes (const SpecSizes *sizes, const SpecPlan *plan)
{
  /* Without slots, the samples and the output are in the caller's memory. */
  if (sizes->slots == 0)
    return 0;
  const guint64 totals = plan->average ? 2 * spec_shape_frame_bytes (&plan->average->output) : 0;
  return sizes->slots * spec_framer_slot_bytes (plan, sizes->frames) +
      (guint64) sizes->host_outputs * spec_job_max_output_bytes (plan, sizes->frames, 1) + totals;
}

static guint64
frames_for_speed (const SpecPlan *plan, const Tuning *tuning, guint threads)
{
  const SpecSettings *s = &plan->settings;
  const guint64 hop_bytes =
      spec_plan_to_input_samples (plan, s->hop_size) * spec_input_sample_bytes (&plan->input);
  const guint64 row_bytes = spec_shape_frame_bytes (&plan->output);

  guint64 frames = threads * tuning->points / ((guint64) s->fft_size * plan->output.channels);
  if (spec_plan_group_frames (plan) != 0)
    frames = MIN (frames, MAX (threads * tuning->output_bytes / row_bytes, 1) * s->average);
  frames = MIN (frames, threads * tuning->input_bytes / hop_bytes);

  /* Frames that lie far apart are not worth the samples between them. */
  const guint64 least = (guint) s->hop_size <= plan->span ? threads * VECTOR_FRAMES : 1;
  return frames < least ? least : frames - frames % MIN (least, frames);
}

static guint64
frames_in_time (const SpecPlan *plan, guint64 time)
{
  const gdouble samples = (gdouble) time * plan->input.rate / SPEC_SECOND;
  const gint64 most = SPEC_RUN_OPEN / SPEC_MAX_RESAMPLING_RATIO;
  const gint64 length = spec_plan_run_length (plan, (gint64) MIN (samples, (gdouble) most));
  return MAX (length / plan->settings.hop_size + 2, SMALL_BATCH_FRAMES);
}

static guint
frames_wanted (const SpecPlan *plan, const SpecOptions *options, const SpecWorkload *workload,
    const Tuning *tuning, gboolean on_gpu)
{
  const guint threads = options->threads ? options->threads : spec_usable_cores ();
  guint64 frames = options->batch_frames;
  const gboolean copies_samples =
      workload->use == SPEC_USE_STREAM || (workload->use == SPEC_USE_MEMORY && on_gpu);
  if (frames == 0 && !copies_samples)
    frames = MAX_BATCH_FRAMES;
  else if (frames == 0)
    frames = frames_for_speed (plan, tuning, on_gpu ? 1 : MIN (threads, MAX_SCALED_THREADS));

  /* Pinning takes time, so a short file takes no more than it can fill. */
  if (workload->live && options->batch_frames == 0)
    frames = MIN (frames, frames_in_time (plan, MAX (LIVE_BATCH_TIME, options->max_latency)));
  else if (!workload->live && workload->duration != 0)
    frames = MIN (frames, frames_in_time (plan, workload->duration));
  return MIN (frames, MAX_BATCH_FRAMES);
}

void
spec_sizes_choose (SpecSizes *sizes, const SpecPlan *plan, const SpecOptions *options,
    const SpecWorkload *workload, gboolean on_gpu, guint64 reserved)
{
  const Tuning *tuning = &tunings[on_gpu != FALSE][workload->live != FALSE];
  *sizes = tuning->counts;
  sizes->frames = frames_wanted (plan, options, workload, tuning, on_gpu);
  if (workload->use != SPEC_USE_STREAM) {
    const guint jobs = workload->jobs_in_flight ? workload->jobs_in_flight : sizes->jobs_in_flight;
    *sizes = (SpecSizes){.frames = sizes->frames,
        .segments = workload->segments ? workload->segments : SPEC_MAX_SEGMENTS,
        .jobs_in_flight = workload->use == SPEC_USE_MEMORY ? jobs : 0};
    return;
  }

  /* The other half lets the CPU back end use wide vectors and many threads. */
  const guint64 budget = (options->memory_limit - reserved) / 2;
  while (sizes->frames > 1 && spec_sizes_host_bytes (sizes, plan) > budget)
    sizes->frames -= (sizes->frames + 7) / 8;
  if (spec_sizes_host_bytes (sizes, plan) > budget)
    *sizes = spec_sizes_smallest (workload);
  sizes->frames = spec_framer_round_batch (plan, sizes->frames);
}
