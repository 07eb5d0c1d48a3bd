/* Cuts a synthesizer's jobs into batches, and takes each through its steps.
 *
 * A job falls into pieces, which are some whole signals or a stretch of one. The frames that reach
 * a piece's samples fall into batches, and each batch adds to what the one before it has left. */
#include "engine/cpu/cpu.h"
#include "engine/synthesis/state.h"

/* A gradient's piece has at least so many spans of samples, so that it holds all its mirror images
 * at the run's start, and shares few frames with its neighbours. */
#define LEAST_PIECE_SPANS 8

/* The largest piece and batch of a job, and where their parts lie in the workspace. */
typedef struct {
  gsize signals;
  gint64 samples;
  gint64 frames; /* of each signal */

  SpecExtent *extents;
  float *padded;
  float *spectra;
  float *bands;
  float *folded;
  float *means;
  float *levels;
  void *of_executors;
} Cut;

typedef struct {
  SpecSynthesizer *self;
  const SpecSynthesisJob *job;
  const SpecCallerStream *caller;
  Cut cut;
  gsize first_signal; /* these two are of the piece */
  gsize signals;
} Work;

SpecFrameRange
spec_find_overlapping_frames (const SpecPlan *plan, SpecFrameRange frames, gint64 first, gint64 end)
{
  const SpecFraming *framing = &plan->framing;
  frames.first =
      CLAMP (spec_framing_count_frames_within (framing, first), frames.first, frames.end);
  frames.end = CLAMP (spec_framing_first_frame_from (framing, end, 0), frames.first, frames.end);
  return frames;
}

/* The padded positions that the gradient of the samples from `first` to before `end` comes from.
 * Any of them may be a shorter signal's last, whose mirror image lies up to two spans later. */
static SpecSampleRange
find_padded_range (const SpecPlan *plan, gint64 frames, gint64 first, gint64 end)
{
  const gint64 last_end = spec_plan_window_start (plan, frames - 1) + plan->settings.window_size;
  const gint64 reach = spec_padding_mirrors (plan->settings.padding) ? 2 * (gint64) plan->span : 0;
  return (SpecSampleRange){first ? first : MIN (spec_plan_window_start (plan, 0), 0),
      CLAMP (last_end, first + 1, end + reach + 2)};
}

static void *
carve (guint8 *workspace, gsize *used, gsize bytes)
{
  void *part = workspace && bytes ? workspace + *used : NULL;
  *used += spec_round_up (bytes, WORKSPACE_ALIGNMENT);
  return part;
}

/* Fills in the cut's sizes, and returns the padded positions that each of its signals needs. */
static gint64
choose_cut (const SpecSynthesizer *self, const SpecSynthesisJob *job, Cut *cut)
{
  const SpecPlan *plan = self->plan;
  const gint64 hop = plan->settings.hop_size, span = plan->span, most = self->most_positions;
  gsize signals = job->inverse.signals;
  gint64 frames = job->inverse.frames, positions = 0;
  if (self->task == SPEC_TASK_GRADIENT) {
    const gint64 length = job->gradient.run.sample_count;
    signals = spec_signals_count (&job->gradient.run.signals);
    frames = spec_plan_count_frames (plan, length);
    cut->samples = MIN (length, MAX (most - 3 * span, LEAST_PIECE_SPANS * span));
    const SpecSampleRange range = find_padded_range (plan, frames, 0, length);
    positions =
        cut->samples < length ? cut->samples + 2 * span + 2 - range.start : range.end - range.start;
    cut->frames = MIN (frames, (positions + span) / hop + 2);
  } else if (self->task == SPEC_TASK_INVERSE) {
    positions = cut->samples = MIN (job->inverse.length, most);
    cut->frames = frames;
  } else {
    cut->frames = MIN (MIN (frames, self->batch_frames), MAX (most - span, 0) / hop + 1);
    positions = (cut->frames - 1) * hop + span;
  }

  cut->frames = CLAMP (cut->frames, 1, self->batch_frames);
  const gint64 fitting = MIN (self->batch_frames / MAX (frames, 1), most / MAX (positions, 1));
  const gboolean are_whole = cut->frames >= frames && fitting > 1 && signals > 1;
  cut->signals = are_whole ? spec_divide_up (signals, spec_divide_up (signals, fitting)) : 1;
  return self->task == SPEC_TASK_INVERSE ? 0 : positions;
}

/* Returns the workspace's size. Without a workspace, that is all that it gives. */
static gsize
lay_out (const SpecSynthesizer *self, const SpecSynthesisJob *job, guint8 *workspace, Cut *cut)
{
  const gint64 positions = choose_cut (self, job, cut);
  const gsize line_bytes = cut->signals * self->batch.channels * sizeof (float);
  const gsize row_bytes = line_bytes * cut->frames;
  const SpecRowFloats floats = spec_synthesizer_count_row_floats (self);
  const SpecRun run = self->task == SPEC_TASK_GRADIENT ? job->gradient.run : (SpecRun){0};

  gsize used = 0, executor_bytes = 0;
  cut->extents =
      carve (workspace, &used, run.signals.lengths ? cut->signals * sizeof (SpecExtent) : 0);
  cut->padded = carve (workspace, &used, positions * line_bytes);
  cut->spectra = carve (workspace, &used, floats.spectra * row_bytes);
  cut->bands = carve (workspace, &used,
      floats.bands * spec_round_up (row_bytes, SPEC_CPU_MAX_LANES * sizeof (float)));
  cut->folded = carve (workspace, &used, floats.folded * row_bytes);
  cut->levels = carve (workspace, &used, floats.levels * row_bytes);
  cut->means = carve (workspace, &used, floats.means * row_bytes);
  for (guint i = 0; i < SPEC_FORWARD_COUNT && self->gpu; i++)
    if (self->forward[i])
      executor_bytes =
          MAX (executor_bytes, spec_executor_count_workspace (self->forward[i], &run, 1));
  cut->of_executors = carve (workspace, &used, executor_bytes);
  return used;
}

gsize
spec_synthesizer_count_workspace (const SpecSynthesizer *self, const SpecSynthesisJob *job)
{
  Cut cut;
  return lay_out (self, job, NULL, &cut);
}

static gboolean
run_step (const Work *work, const SpecStep *step, GError **error)
{
  if (step->rows == 0 || step->columns == 0)
    return TRUE;
  if (work->self->gpu)
    return spec_gpu_steps_enqueue (work->self->gpu, step, work->caller, error);
  spec_cpu_run_step (step, work->self->options.threads);
  return TRUE;
}

static gboolean
run_forward (const Work *work, SpecForward use, const SpecRun *run, GError **error)
{
  SpecCallerStream caller = {
      work->caller ? work->caller->cuda_stream : NULL, work->cut.of_executors};
  return spec_executor_analyse (
      work->self->forward[use], run, 1, work->caller ? &caller : NULL, error);
}

/* The piece's signals, as they were analysed. */
static SpecRun
take_signals (const Work *work)
{
  SpecRun run = work->job->gradient.run;
  run.output = (float *) work->job->gradient.gradients;
  return spec_run_take_signals (&run, work->first_signal, work->signals, 0);
}

static void
describe_analysed (const SpecPlan *plan, const SpecRun *run, SpecAnalysed *analysed)
{
  const SpecInput *input = &plan->input;
  const gssize size = sizeof (float);
  analysed->samples = (const float *) (const void *) run->samples;
  analysed->stride = run->signals.stride / size;
  analysed->channel_stride = input->planar ? (gssize) run->plane_stride / size : 1;
  analysed->sample_stride =
      MAX (run->signals.sample_stride, spec_input_sample_stride (input)) / size;
  analysed->start = spec_plan_window_start (plan, run->first_frame) - plan->window_offset;
  analysed->extent = spec_framing_measure (&plan->framing, run->sample_count);
  analysed->padding = plan->settings.padding;
}

/* Computes the batch's spectra again, and whatever else their gradient depends on. */
static gboolean
find_gradient_spectra (const Work *work, SpecOverlap *batch, GError **error)
{
  const SpecSynthesizer *self = work->self;
  const SpecPlan *plan = self->plan;
  const Cut *cut = &work->cut;
  SpecSpectra *spectra = &batch->spectra;
  SpecRun run = take_signals (work);
  const gint64 frame_floats = (gint64) (spec_shape_frame_bytes (&plan->output) / sizeof (float));
  const gint64 stride = spec_plan_count_frames (plan, run.sample_count) * frame_floats;
  const float *gradients = work->job->gradient.gradients + work->first_signal * stride +
      batch->first_frame * frame_floats;
  if (plan->settings.output == SPEC_OUTPUT_COMPLEX) {
    spectra->bins = gradients;
    spectra->stride = stride;
    return TRUE;
  }

  const guint rows = batch->frames * batch->channels;
  run.first_frame = batch->first_frame;
  run.frames = batch->frames;
  spectra->gradients = gradients;
  spectra->gradient_stride = stride;
  if (self->reanalyses) {
    describe_analysed (plan, &run, &batch->analysed);
    return TRUE;
  }
  if (self->forward[SPEC_FORWARD_BANDS] || self->multiplies) {
    SpecStep step = {SPEC_STEP_BANDS, work->signals * rows, spectra->gradient_count,
        .bands = batch->analysed.bands};
    step.bands.signal_rows = rows;
    step.bands.gradients = gradients;
    step.bands.gradient_stride = stride;
    spectra->gradients = step.bands.bands = run.output = cut->bands;
    spectra->gradient_stride = (gint64) rows * spectra->gradient_count;
    if ((step.bands.log.enabled && !run_forward (work, SPEC_FORWARD_BANDS, &run, error)) ||
        !run_step (work, &step, error))
      return FALSE;
  }
  if (self->multiplies) {
    const SpecStep step = {SPEC_STEP_MULTIPLY, work->signals * rows, spectra->count,
        .product = {cut->bands, cut->levels}};
    spectra->gradients = cut->levels;
    spectra->gradient_count = spectra->count;
    spectra->gradient_stride = (gint64) rows * spectra->count;
    if (!run_step (work, &step, error))
      return FALSE;
  }
  spectra->bins = run.output = cut->spectra;
  spectra->stride = (gint64) rows * spectra->count * 2;
  return run_forward (work, SPEC_FORWARD_SPECTRA, &run, error);
}

static void
find_given_spectra (const Work *work, SpecOverlap *batch)
{
  const SpecInverseJob *job = &work->job->inverse;
  batch->spectra.stride = job->spectra_stride;
  batch->spectra.bins = job->spectra + (gint64) work->first_signal * job->spectra_stride +
      (batch->first_frame - job->first_frame) * batch->channels * batch->spectra.count * 2;
}

static gboolean
transform_folded (const Work *work, SpecOverlap *batch, guint rows, GError **error)
{
  batch->transformed = work->cut.spectra;
  batch->means = work->cut.means;
  const guint size = batch->windows.size;
  const SpecRun folded = {
      (const guint8 *) batch->folded, (gint64) rows * size, .output = work->cut.spectra};
  return run_step (work, &(SpecStep){SPEC_STEP_FOLD, rows, size / 2 + 1, .batch = *batch}, error) &&
      (rows == 0 || run_forward (work, SPEC_FORWARD_FOLDED, &folded, error)) &&
      run_step (
          work, &(SpecStep){SPEC_STEP_MEANS, rows, batch->removes_dc, .batch = *batch}, error);
}

static gboolean
add_batch (const Work *work, SpecOverlap batch, GError **error)
{
  const SpecSynthesizer *self = work->self;
  const guint lines = work->signals * batch.channels, rows = lines * batch.frames;
  if (rows > 0 && self->task == SPEC_TASK_INVERSE)
    find_given_spectra (work, &batch);
  else if (rows > 0 && !find_gradient_spectra (work, &batch, error))
    return FALSE;
  if (self->is_fused && rows > 0)
    return run_step (
        work, &(SpecStep){SPEC_STEP_SYNTHESISE, lines, batch.positions, .batch = batch}, error);
  if (self->adds_at_once && rows > 0) {
    spec_cpu_invert (spec_executor_get_backend (self->forward[SPEC_FORWARD_FOLDED]), &batch, lines);
    return TRUE;
  }

  batch.folded = work->cut.folded;
  if (self->gpu && !transform_folded (work, &batch, rows, error))
    return FALSE;
  if (!self->gpu && rows > 0)
    spec_cpu_synthesise_frames (spec_executor_get_backend (self->forward[SPEC_FORWARD_FOLDED]),
        &batch, rows, spec_plan_leading_filterbank (self->plan), work->cut.bands);
  return run_step (
      work, &(SpecStep){SPEC_STEP_OVERLAP_ADD, lines, batch.positions, .batch = batch}, error);
}

/* Tells the envelope where the run's `frames` frames start and end, as seen from one of them. */
static void
place_envelope (SpecWindows *windows, gint64 frame, gint64 frames)
{
  const gint64 hop = windows->hop;
  windows->envelope.first_start = (gint32) -MIN (frame * hop, (gint64) windows->window_size + hop);
  windows->envelope.end_start = (gint32) MIN ((frames - frame) * hop, G_MAXINT32);
}

/* Writes the sum of a run's frames `held` at the positions `range` of each of the piece's signals.
 */
static gboolean
add_frames (const Work *work, SpecFrameRange held, SpecSampleRange range, float *output,
    gint64 stride, GError **error)
{
  const SpecPlan *plan = work->self->plan;
  const SpecFrameRange frames = spec_find_overlapping_frames (plan, held, range.start, range.end);
  const gint64 overlap = plan->settings.window_size - plan->settings.hop_size;
  SpecOverlap batch = work->self->batch;
  batch.extents = work->cut.extents;
  batch.output_stride = stride;
  batch.first_frame = frames.first;
  do {
    batch.frames = MIN (work->cut.frames, frames.end - batch.first_frame);
    const gint64 next = batch.first_frame + batch.frames;
    const gboolean is_first = batch.first_frame == frames.first, is_last = next == frames.end;
    const gint64 origin =
        batch.frames ? spec_plan_window_start (plan, batch.first_frame) : range.start;
    const gint64 next_origin = spec_plan_window_start (plan, next);
    const gint64 start = is_first ? range.start : MAX (origin, range.start);
    const gint64 end = is_last ? range.end : MIN (next_origin + MAX (overlap, 0), range.end);
    batch.first_position = (gint32) (start - origin);
    batch.positions = end - start;
    batch.carried_end = is_first ? G_MININT32 : (gint32) overlap;
    batch.final_end = is_last ? G_MAXINT32 : (gint32) (next_origin - origin);
    batch.output = output + (start - range.start) * batch.channels;
    place_envelope (&batch.windows, batch.first_frame, held.end);
    if (!add_batch (work, batch, error))
      return FALSE;
    batch.first_frame = next;
  } while (batch.first_frame < frames.end);
  return TRUE;
}

static gboolean
take_inverse (const Work *work, GError **error)
{
  const SpecInverseJob *job = &work->job->inverse;
  const SpecFrameRange frames = {job->first_frame, job->first_frame + job->frames};
  for (gint64 done = 0; done < job->length; done += work->cut.samples) {
    const gint64 end = MIN (done + work->cut.samples, job->length);
    float *output = job->samples + (gint64) work->first_signal * job->sample_stride +
        done * work->self->batch.channels;
    if (!add_frames (work, frames,
            (SpecSampleRange){job->first_sample + done, job->first_sample + end}, output,
            job->sample_stride, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean
take_inverse_gradient (const Work *work, GError **error)
{
  const SpecInverseJob *job = &work->job->inverse;
  const SpecPlan *plan = work->self->plan;
  const SpecOverlap *batch = &work->self->batch;
  const guint channels = batch->channels, lines = work->signals * channels;
  for (gint64 first = 0; first < job->frames; first += work->cut.frames) {
    const gint64 frames = MIN (work->cut.frames, job->frames - first);
    const gint64 positions = (frames - 1) * plan->settings.hop_size + plan->span;
    SpecStep spread = {SPEC_STEP_SPREAD, lines, positions,
        .spread = {batch->windows, channels,
            job->samples + (gint64) work->first_signal * job->sample_stride, job->sample_stride,
            job->length, spec_plan_window_start (plan, first) - plan->window_offset,
            work->cut.padded}};
    place_envelope (&spread.spread.windows, first, job->frames);
    const SpecRun run = {(const guint8 *) work->cut.padded, positions,
        .output = job->spectra + (gint64) work->first_signal * job->spectra_stride +
            first * channels * batch->spectra.count * 2,
        .signals = {work->signals, (gssize) (positions * channels * sizeof (float))}};
    const SpecStep halving = {
        SPEC_STEP_HALVE_EDGES, lines * frames, 1, .edges = {run.output, batch->windows.size}};
    if (!run_step (work, &spread, error) ||
        !run_forward (work, SPEC_FORWARD_SPECTRA, &run, error) || !run_step (work, &halving, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean
measure_signals (const Work *work, const SpecRun *run, GError **error)
{
  const SpecSynthesizer *self = work->self;
  if (self->gpu)
    return spec_gpu_steps_measure (self->gpu, &self->plan->framing, &run->signals,
        run->sample_count, work->cut.extents, work->caller, error);
  for (gsize i = 0; i < work->signals; i++)
    work->cut.extents[i] = spec_framing_measure (&self->plan->framing, run->signals.lengths[i]);
  return TRUE;
}

static gboolean
take_gradient (const Work *work, GError **error)
{
  const SpecPlan *plan = work->self->plan;
  const SpecRun run = take_signals (work);
  const gint64 length = run.sample_count, channels = plan->input.channels;
  if (work->cut.extents && !measure_signals (work, &run, error))
    return FALSE;

  SpecStep step = {SPEC_STEP_GATHER, work->signals * channels,
      .gather = {.padded = work->cut.padded,
          .padded_channels = plan->output.channels,
          .extent = spec_framing_measure (&plan->framing, length),
          .extents = work->cut.extents,
          .padding = plan->settings.padding,
          .stream_preemphasis = (float) plan->frame->frame.stream_preemphasis,
          .channels = channels,
          .output_stride = length * channels,
          .channel_stride = plan->input.planar ? length : 1,
          .sample_stride = plan->input.planar ? 1 : channels}};
  SpecGather *gather = &step.gather;
  const SpecFrameRange frames = {0, gather->extent.frames};
  for (gint64 first = 0; first < length; first += work->cut.samples) {
    step.columns = MIN (work->cut.samples, length - first);
    const SpecSampleRange range = find_padded_range (plan, frames.end, first, first + step.columns);
    gather->first_sample = first;
    gather->first_position = (gint32) (range.start - first);
    gather->end_position = (gint32) (range.end - first);
    gather->padded_stride = (range.end - range.start) * gather->padded_channels;
    gather->output = work->job->gradient.output + work->first_signal * gather->output_stride +
        first * gather->sample_stride;
    if (!add_frames (work, frames, range, work->cut.padded, gather->padded_stride, error) ||
        !run_step (work, &step, error))
      return FALSE;
  }
  return TRUE;
}

static guint8 *
grow_workspace (SpecSynthesizer *self, const SpecSynthesisJob *job)
{
  const gsize bytes = spec_synthesizer_count_workspace (self, job) + WORKSPACE_ALIGNMENT;
  if (bytes > self->workspace_bytes) {
    g_free (self->workspace);
    self->workspace = g_malloc (self->workspace_bytes = bytes);
  }
  return self->workspace + -(guintptr) self->workspace % WORKSPACE_ALIGNMENT;
}

gboolean
spec_synthesizer_run (SpecSynthesizer *self, const SpecSynthesisJob *job,
    const SpecCallerStream *caller, GError **error)
{
  static gboolean (*const takers[]) (const Work *work, GError **error) = {
      [SPEC_TASK_INVERSE] = take_inverse,
      [SPEC_TASK_INVERSE_GRADIENT] = take_inverse_gradient,
      [SPEC_TASK_GRADIENT] = take_gradient,
  };
  Work work = {self, job, .caller = caller};
  lay_out (self, job, caller ? caller->workspace : grow_workspace (self, job), &work.cut);
  const gsize count =
      self->task == SPEC_TASK_GRADIENT ? job->gradient.run.signals.count : job->inverse.signals;
  for (; work.first_signal < count; work.first_signal += work.signals) {
    work.signals = MIN (work.cut.signals, count - work.first_signal);
    if (!takers[self->task](&work, error))
      return FALSE;
  }
  return TRUE;
}
