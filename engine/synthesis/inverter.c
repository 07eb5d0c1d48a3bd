#include "engine/synthesis/inverter.h"

#include "engine/base/workers.h"
#include "engine/cpu/cpu.h"
#include "engine/run/estimate.h"
#include "engine/run/pool.h"
#include "engine/synthesis/state.h"

/* A piece that goes to a GPU has about this much of spectra. */
#define PIECE_BYTES ((guint64) 16 << 20)

/* In bytes a second, and in seconds: what a trip to a GPU costs from memory that is not pinned. */
#define COPY_RATE 10e9
#define GPU_LATENCY 50e-6

/* The CPU's inverse takes about so many times as long as its analysis. */
#define INVERSE_COST 2.0

struct SpecInverter {
  SpecPlan *plan;
  guint channels;
  SpecOptions options;
  gsize held_bytes;
  SpecWorkload workload;
  SpecSynthesizer *synthesizer;
  SpecBlock *room; /* on the GPU; it grows to the largest piece so far */
  GError *fall_back;
};

static gint64
count_frame_floats (const SpecInverter *self)
{
  return (gint64) self->channels * spec_shape_values (&self->plan->output);
}

static gboolean
expects_cpu_to_be_quicker (const SpecInverter *self)
{
  const SpecSettings *s = &self->plan->settings;
  const SpecOptions *options = &self->options;
  const gdouble seconds = self->workload.duration / SPEC_SECOND;
  const gdouble frames = seconds * s->rate / s->hop_size;
  const gdouble on_cpu = INVERSE_COST * self->channels / self->plan->output.channels *
      spec_cpu_estimate_seconds (self->plan, seconds, options->threads);
  const gdouble floats =
      (gdouble) (count_frame_floats (self) + (gint64) self->channels * s->hop_size);
  const gdouble on_gpu = GPU_LATENCY + frames * floats * sizeof (float) / COPY_RATE;
  return on_cpu <= on_gpu + (spec_gpu_has_started (options->device) ? 0 : SPEC_CUDA_START_SECONDS);
}

static gboolean
open_for (SpecInverter *self, SpecUse use, GError **error)
{
  g_clear_pointer (&self->synthesizer, spec_synthesizer_free);
  g_clear_pointer (&self->room, spec_block_release);
  self->workload.use = use;
  SpecOptions options = self->options;
  if (use == SPEC_USE_MEMORY)
    options.memory_limit -= self->held_bytes;
  self->synthesizer = spec_synthesizer_new (
      SPEC_TASK_INVERSE, self->plan, self->channels, &options, &self->workload, error);
  return self->synthesizer != NULL;
}

/* Takes over `cause`. A machine without a GPU is no cause for alarm. */
static gboolean
leave_gpu (SpecInverter *self, GError *cause, GError **error)
{
  if (self->options.backend != SPEC_CHOOSE_AUTO) {
    g_propagate_error (error, cause);
    return FALSE;
  }
  self->fall_back = cause;
  if (cause->code == SPEC_ERROR_NO_GPU && !spec_gpu_is_installed ())
    g_clear_error (&self->fall_back);
  return open_for (self, SPEC_USE_MEMORY, error);
}

SpecInverter *
spec_inverter_new (SpecPlan *plan, guint channels, const SpecOptions *options, gsize held_bytes,
    const SpecWorkload *workload, GError **error)
{
  if (!spec_task_check (SPEC_TASK_INVERSE, plan, error))
    return NULL;
  g_autoptr (SpecInverter) self = g_new (SpecInverter, 1);
  *self =
      (SpecInverter){spec_plan_ref (plan), channels, *options, held_bytes, .workload = *workload};
  GError *cause = NULL;
  const gboolean uses_cpu = options->backend == SPEC_CHOOSE_CPU ||
      (options->backend == SPEC_CHOOSE_AUTO && options->output_memory != SPEC_OUTPUT_ON_DEVICE &&
          expects_cpu_to_be_quicker (self));
  const gboolean is_open = uses_cpu
      ? open_for (self, SPEC_USE_MEMORY, error)
      : open_for (self, SPEC_USE_CALLER_STREAM, &cause) || leave_gpu (self, cause, error);
  return is_open ? g_steal_pointer (&self) : NULL;
}

void
spec_inverter_free (SpecInverter *self)
{
  g_clear_pointer (&self->synthesizer, spec_synthesizer_free);
  g_clear_pointer (&self->room, spec_block_release);
  g_clear_error (&self->fall_back);
  spec_plan_unref (self->plan);
  g_free (self);
}

static gboolean
make_room (SpecInverter *self, gsize bytes, GError **error)
{
  if (self->room && self->room->size >= bytes)
    return TRUE;
  g_clear_pointer (&self->room, spec_block_release);
  self->room = spec_block_new (SPEC_MEMORY_DEVICE, self->options.device, bytes);
  return self->room ||
      spec_fail (error, SPEC_ERROR_NO_MEMORY,
          "The GPU has no %zu bytes of memory left for the inverse. Lower {memory-limit}.", bytes);
}

static gboolean
run_on_gpu (SpecInverter *self, const SpecInverseJob *piece, GError **error)
{
  SpecSynthesisJob job = {.inverse = *piece};
  SpecInverseJob *there = &job.inverse;
  there->spectra_stride = piece->frames * count_frame_floats (self);
  there->sample_stride = piece->length * self->channels;
  const gsize size = sizeof (float);
  const gsize spectra_bytes = spec_round_up (piece->signals * there->spectra_stride * size, 256);
  const gsize sample_bytes = spec_round_up (piece->signals * there->sample_stride * size, 256);
  const gsize workspace_bytes = spec_synthesizer_count_workspace (self->synthesizer, &job);
  if (!make_room (self, spectra_bytes + sample_bytes + workspace_bytes, error))
    return FALSE;

  SpecGpuSteps *gpu = self->synthesizer->gpu;
  there->spectra = (float *) self->room->data;
  there->samples = (float *) (self->room->data + spectra_bytes);
  const SpecCallerStream caller = {
      spec_gpu_steps_get_stream (gpu), self->room->data + spectra_bytes + sample_bytes};
  const SpecCopy upload = {there->spectra, there->spectra_stride * size, piece->spectra,
      piece->spectra_stride * size, there->spectra_stride * size, piece->signals};
  const SpecCopy download = {piece->samples, piece->sample_stride * size, there->samples,
      there->sample_stride * size, there->sample_stride * size, piece->signals};
  const guint64 timeout = self->workload.takes_timeout ? self->options.gpu_timeout : 0;
  return spec_gpu_steps_copy (gpu, &upload, 0, error) &&
      spec_synthesizer_run (self->synthesizer, &job, &caller, error) &&
      spec_gpu_steps_copy (gpu, &download, timeout, error);
}

/* `count` signals from number `first` on, with their samples `done` to `done + length`. */
static SpecInverseJob
cut_piece (const SpecInverter *self, const SpecInverseJob *job, gsize first, gsize count,
    gint64 done, gint64 length)
{
  SpecInverseJob piece = *job;
  piece.signals = MIN (count, job->signals - first);
  piece.first_sample += done;
  piece.length = MIN (length, job->length - done);
  piece.samples += (gint64) first * job->sample_stride + done * self->channels;
  const SpecFrameRange frames = spec_find_overlapping_frames (self->plan,
      (SpecFrameRange){job->first_frame, job->first_frame + job->frames}, piece.first_sample,
      piece.first_sample + piece.length);
  piece.first_frame = frames.first;
  piece.frames = frames.end - frames.first;
  if (piece.frames > 0)
    piece.spectra += (gint64) first * job->spectra_stride +
        (frames.first - job->first_frame) * count_frame_floats (self);
  return piece;
}

static gboolean
run_on_cpu (SpecInverter *self, const SpecInverseJob *job, GError **error)
{
  if (job->needs_gpu)
    return spec_fail (error, SPEC_ERROR_GPU_FAILED, "The CPU cannot reach the GPU's memory.");
  return spec_synthesizer_run (
      self->synthesizer, &(SpecSynthesisJob){.inverse = *job}, NULL, error);
}

gboolean
spec_inverter_run (SpecInverter *self, const SpecInverseJob *job, GError **error)
{
  if (!self->synthesizer->gpu)
    return run_on_cpu (self, job, error);

  const SpecWorkload *workload = &self->workload;
  const gint64 hop = self->plan->settings.hop_size;
  const gint64 bytes = (gint64) MIN (PIECE_BYTES, self->options.memory_limit / 8);
  const gint64 frames = MAX (bytes / (gint64) sizeof (float) / count_frame_floats (self), 1);
  const gsize signals = MAX (frames / (MAX (job->frames, job->length / hop) + 1), 1);
  for (gsize first = 0; first < job->signals; first += signals) {
    for (gint64 done = 0; done < job->length; done += frames * hop) {
      if (workload->goes_on && !workload->goes_on (workload->data))
        return spec_stop (error);
      const SpecInverseJob piece = cut_piece (self, job, first, signals, done, frames * hop);
      GError *cause = NULL;
      if (self->synthesizer->gpu && run_on_gpu (self, &piece, &cause))
        continue;
      if ((cause && !leave_gpu (self, cause, error)) || !run_on_cpu (self, &piece, error))
        return FALSE;
    }
  }
  return TRUE;
}

SpecExecutorStatus
spec_inverter_get_status (const SpecInverter *self)
{
  const SpecSynthesizer *synthesizer = self->synthesizer;
  if (!synthesizer)
    return (SpecExecutorStatus){.fall_back_cause = self->fall_back};
  const SpecExecutor *folded = synthesizer->forward[SPEC_FORWARD_FOLDED];
  SpecExecutorStatus status = folded ? spec_executor_get_status (folded) : (SpecExecutorStatus){0};
  status.backend = spec_synthesizer_get_backend (synthesizer);
  status.fall_back_cause = self->fall_back;
  status.reason = self->fall_back                 ? self->fall_back->message
      : self->options.backend != SPEC_CHOOSE_AUTO ? "The backend setting asks for it."
      : synthesizer->gpu                          ? "The GPU is expected to be quicker."
                                                  : "There is no GPU, or the CPU is quicker.";
  status.host_bytes += synthesizer->workspace_bytes;
  status.device_bytes += self->room ? self->room->size : 0;
  return status;
}
