/* Sets a synthesizer up: its tables, its executors, and the size of its batches. */
#include "engine/base/workers.h"
#include "engine/cpu/cpu.h"
#include "engine/plan/choices.h"
#include "engine/synthesis/state.h"

#define MIB ((gint64) 1 << 20)

/* A batch's rows take about this much. On one core they stay in its cache, and several cores meet
 * too often unless each has more. */
#define GPU_BATCH_BYTES (56 * MIB)
#define ONE_CORE_BATCH_BYTES (MIB / 4)
#define EACH_CORE_BATCH_BYTES (2 * MIB)

/* On a GPU, the executors share this much of the workspace if that holds a frame. */
#define EXECUTOR_BYTES (20 * MIB)

/* What aligning may add to the inverse's workspace on the CPU. */
#define ALIGNMENT_BYTES ((gsize) 2 * WORKSPACE_ALIGNMENT)

/* Steps count their rows, their positions and their threads in 32 bits. */
#define MOST_COUNTED ((gint64) 1 << 29)

/* Takes over `contents`, and returns where the steps find them. */
static const void *
place_table (SpecSynthesizer *self, GBytes *contents, GError **error)
{
  if (!self->gpu) {
    g_ptr_array_add (self->tables, contents);
    return g_bytes_get_data (contents, NULL);
  }
  g_autoptr (GBytes) uploaded = contents;
  return spec_gpu_steps_add_table (self->gpu, uploaded, error);
}

/* Likewise for a table with rows of the kept bins. */
static const void *
place_bin_table (SpecSynthesizer *self, GBytes *contents, GError **error)
{
  if (!self->reanalyses)
    return place_table (self, contents, error);
  g_autoptr (GBytes) uploaded = contents;
  const SpecSpectra *spectra = &self->batch.spectra;
  return spec_gpu_steps_add_bin_table (self->gpu, uploaded, spectra->first, spectra->count, error);
}

/* Takes over the window, and the envelope's gains if there are any. */
static gboolean
place_windows (SpecSynthesizer *self, GBytes *taken_window, GBytes *taken_gains, GError **error)
{
  SpecWindows *windows = &self->batch.windows;
  g_autoptr (GBytes) window = taken_window, gains = taken_gains;
  g_autoptr (GBytes) by_bin =
      self->is_fused ? spec_windows_new_by_bin (windows, window, gains) : NULL;
  return (windows->window = place_table (self, g_steal_pointer (&window), error)) &&
      (!gains || (windows->envelope.gains = place_table (self, g_steal_pointer (&gains), error))) &&
      (!by_bin ||
          (windows->by_bin = spec_gpu_steps_add_bin_table (
               self->gpu, by_bin, 0, windows->size / 2 + 1, error)));
}

/* The frames of a call, over all its signals. */
static gint64
count_call_frames (const SpecSynthesizer *self)
{
  const SpecSettings *s = &self->plan->settings;
  return (gint64) MIN (self->workload.duration / SPEC_SECOND * s->rate / s->hop_size, 1e15) + 1;
}

typedef struct {
  guint64 executor; /* for each */
  guint64 rows;
} Shares;

/* A gradient on the CPU has two executors, and twice its rows' bytes of padded samples. On a GPU,
 * the other half is for padded samples, or for what an inverter carries there. */
static Shares
share_memory (const SpecSynthesizer *self)
{
  const guint64 limit = self->options.memory_limit;
  if (self->gpu)
    return (Shares){MIN (limit / 4, EXECUTOR_BYTES), limit / 4};
  return self->task == SPEC_TASK_GRADIENT ? (Shares){limit / 4, limit / 6}
                                          : (Shares){limit / 2, limit / 2};
}

/* Each of the batch's frames is `rows` frames of `plan`, which this takes over. */
static gboolean
open_forward (SpecSynthesizer *self, SpecForward use, SpecPlan *taken, guint rows, GError **error)
{
  g_autoptr (SpecPlan) plan = taken;
  if (!plan)
    return FALSE;
  const gdouble frames = (gdouble) MIN (count_call_frames (self), self->batch_frames) * rows;
  const gdouble seconds = frames * plan->settings.hop_size / plan->settings.rate;
  SpecWorkload workload = self->workload;
  workload.duration = seconds * SPEC_SECOND + 1;
  SpecOptions options = self->options;
  options.batch_frames = 0;

  SpecExecutor *executor = self->forward[use] = spec_executor_new ();
  /* An executor fills what it is offered, so one that refuses its share gets only a little more. */
  SpecOptions modest = options;
  for (modest.memory_limit = MAX (share_memory (self).executor, 1);
       modest.memory_limit <= options.memory_limit / 2; modest.memory_limit *= 2)
    if (spec_executor_open (executor, plan, &modest, &workload, NULL))
      return TRUE;
  return spec_executor_open (executor, plan, &options, &workload, error);
}

static SpecPlan *
new_plan_of_floats (const SpecSettings *settings, guint channels, GError **error)
{
  const SpecInput input = {.format = SPEC_FORMAT_F32,
      .big_endian = G_BYTE_ORDER == G_BIG_ENDIAN,
      .channels = channels,
      .rate = settings->rate};
  return spec_plan_new (settings, &input, error);
}

/* Folded rows follow each other, so they are the frames of one signal with no window. */
static SpecPlan *
new_folded_plan (const SpecPlan *plan, SpecTask task, GError **error)
{
  SpecSettings settings;
  spec_choices_resolve (&(SpecChoices){0}, &settings);
  settings.rate = plan->settings.rate;
  settings.fft_size = settings.window_size = settings.hop_size = plan->settings.fft_size;
  settings.window = SPEC_WINDOW_RECTANGULAR;
  settings.output = SPEC_OUTPUT_COMPLEX;
  SpecPlan *folded = new_plan_of_floats (&settings, 1, error);
  if (folded)
    folded->purpose = task == SPEC_TASK_INVERSE ? SPEC_FOR_INVERSE : SPEC_FOR_GRADIENT;
  return folded;
}

guint64
spec_count_least_inverse_memory (const SpecPlan *plan, guint channels)
{
  g_autoptr (SpecPlan) folded = new_folded_plan (plan, SPEC_TASK_INVERSE, NULL);
  const gsize frame_bytes =
      sizeof (float) * channels * spec_cpu_frame_pitch (plan->settings.window_size);
  return 2 * (guint64) (MAX (spec_cpu_least_memory (folded), frame_bytes) + ALIGNMENT_BYTES);
}

/* The plan's frames, of samples that have their gain and their padding already. */
static SpecPlan *
new_unpadded_plan (const SpecPlan *plan, guint channels, GError **error)
{
  SpecSettings settings = plan->settings;
  settings.input_gain = 1;
  settings.channel_mode = SPEC_CHANNELS_SEPARATE;
  settings.padding = SPEC_PADDING_NONE;
  settings.pad_to_multiple = 0;
  settings.drop_last_frame = FALSE;
  return new_plan_of_floats (&settings, channels, error);
}

static const SpecStage *
find_stage (const SpecPlan *plan, SpecStageKind kind)
{
  for (const SpecStage *stage = plan->stages; stage < spec_plan_stages_end (plan); stage++)
    if (stage->kind == kind)
      return stage;
  return NULL;
}

SpecRowFloats
spec_synthesizer_count_row_floats (const SpecSynthesizer *self)
{
  const SpecPlan *plan = self->plan;
  if (self->task == SPEC_TASK_INVERSE_GRADIENT || self->reanalyses || self->adds_at_once)
    return (SpecRowFloats){0};
  SpecRowFloats floats = {.means = plan->frame->frame.removes_dc};
  if (self->task == SPEC_TASK_GRADIENT && plan->settings.output != SPEC_OUTPUT_COMPLEX)
    floats.spectra = (gsize) 2 * plan->spectrum->output.bins;
  const SpecStage *filterbank = spec_plan_leading_filterbank (plan);
  if (!self->gpu)
    return (SpecRowFloats){floats.spectra,
        filterbank ? filterbank->output.bins + plan->output.bins : 0,
        .folded = spec_cpu_frame_pitch (plan->settings.window_size)};
  if (filterbank && (self->multiplies || find_stage (plan, SPEC_STAGE_LOG)))
    floats.bands = filterbank->output.bins;
  if (self->multiplies)
    floats.levels = plan->spectrum->output.bins;
  if (!self->is_fused) {
    floats.spectra = (gsize) 2 * spec_settings_count_bins (&plan->settings);
    floats.folded = plan->settings.fft_size;
  }
  return floats;
}

static void
choose_sizes (SpecSynthesizer *self)
{
  const SpecOptions *options = &self->options;
  const SpecSettings *s = &self->plan->settings;
  const gint64 channels = self->batch.channels;
  const SpecRowFloats floats = spec_synthesizer_count_row_floats (self);
  const gint64 row_bytes = (gint64) sizeof (float) *
      (gint64) (floats.spectra + floats.bands + floats.folded + floats.means + floats.levels);

  gint64 bytes = GPU_BATCH_BYTES;
  if (!self->gpu)
    bytes = options->threads == 1 ? ONE_CORE_BATCH_BYTES : options->threads * EACH_CORE_BATCH_BYTES;
  bytes = MAX (bytes, self->gpu ? 0 : row_bytes * SPEC_CPU_MAX_LANES * options->threads);
  const guint64 share = share_memory (self).rows;
  bytes = (gint64) MIN ((guint64) bytes, share - MIN (share, ALIGNMENT_BYTES));
  gint64 rows = row_bytes ? bytes / row_bytes : MOST_COUNTED / (self->is_fused ? 1 : s->fft_size);
  if (!self->gpu && rows > SPEC_CPU_MAX_LANES)
    rows -= rows % SPEC_CPU_MAX_LANES;
  self->batch_frames = MAX (rows / channels, 1);

  /* Only the inverse writes its samples straight to the output. */
  const gint64 padded_bytes = !self->gpu ? bytes * 2 : row_bytes ? bytes / 3 : bytes;
  self->most_positions =
      (self->task == SPEC_TASK_INVERSE ? MOST_COUNTED : padded_bytes / (gint64) sizeof (float)) /
      channels;

  /* A fused kernel rounds a sum otherwise if two batches share it. So the inverse, whose bits must
   * not depend on the cuts, is cut between samples, and its batches overlap. */
  if (options->batch_frames && self->is_fused && self->task == SPEC_TASK_INVERSE)
    self->most_positions = MIN (self->most_positions, (gint64) options->batch_frames * s->hop_size);
  else if (options->batch_frames)
    self->batch_frames = MIN (self->batch_frames, options->batch_frames);
}

static gboolean
prepare_inverse (SpecSynthesizer *self, GError **error)
{
  g_autoptr (SpecPlan) unpadded = new_unpadded_plan (self->plan, self->batch.channels, error);
  if (!unpadded)
    return FALSE;
  SpecWindows *windows = &self->batch.windows;
  self->batch.spectra.edge_gain = 1;
  GBytes *window =
      g_bytes_new (unpadded->frame->frame.window, windows->window_size * sizeof (float));
  GBytes *gains =
      spec_envelope_new_gains (unpadded, self->plan->settings.input_gain, &windows->envelope);
  return place_windows (self, window, gains, error) &&
      (self->task == SPEC_TASK_INVERSE ||
          open_forward (self, SPEC_FORWARD_SPECTRA, g_steal_pointer (&unpadded), 1, error));
}

static gboolean
place_transposed (SpecSynthesizer *self, const SpecStage *filterbank, GError **error)
{
  SpecSpectra *spectra = &self->batch.spectra;
  g_autoptr (GBytes) first_bands = NULL, weights = NULL;
  spectra->terms = spec_filterbank_transpose (filterbank, &first_bands, &weights);
  return (spectra->first_bands = place_bin_table (self, g_steal_pointer (&first_bands), error)) &&
      (spectra->weights = place_bin_table (self, g_steal_pointer (&weights), error));
}

static gboolean
prepare_filterbank (SpecSynthesizer *self, const SpecStage *filterbank, GError **error)
{
  const SpecPlan *plan = self->plan;
  SpecSpectra *spectra = &self->batch.spectra;
  const gboolean has_bands_step = self->gpu && !self->reanalyses;
  spectra->gradient_count = (has_bands_step ? filterbank->output : plan->output).bins;
  if (self->gpu && !self->multiplies && !place_transposed (self, filterbank, error))
    return FALSE;
  if (!spectra->log.enabled)
    return TRUE;

  self->batch.analysed.bands.log = spectra->log;
  spectra->log.enabled = false;
  const SpecStage *dct = find_stage (plan, SPEC_STAGE_DCT);
  if (dct) {
    self->batch.analysed.bands.coefficients = dct->output.bins;
    const gsize bytes = sizeof (float) * dct->input.bins * dct->output.bins;
    if (!(self->batch.analysed.bands.dct =
                place_table (self, g_bytes_new (dct->dct.matrix, bytes), error)))
      return FALSE;
  }
  return !has_bands_step ||
      open_forward (self, SPEC_FORWARD_BANDS,
          spec_plan_new_up_to (plan, filterbank, plan->settings.output), 1, error);
}

static gboolean
prepare_gradient (SpecSynthesizer *self, GError **error)
{
  const SpecPlan *plan = self->plan;
  const SpecSpectrumStage *spectrum = &plan->spectrum->spectrum;
  SpecSpectra *spectra = &self->batch.spectra;
  self->batch.removes_dc = plan->frame->frame.removes_dc;
  self->batch.frame_preemphasis = (float) plan->frame->frame.frame_preemphasis;
  spectra->edge_share = spectrum->halves_edge_bins ? 0.5F : 1;
  spectra->edge_gain = 2 * spectra->edge_share;
  if (!place_windows (self, spec_gradient_new_window (plan), NULL, error))
    return FALSE;
  if (spectrum->output == SPEC_OUTPUT_COMPLEX)
    return TRUE;

  spectra->gradient_count = spectra->count;
  spectra->is_magnitude = spectrum->output == SPEC_OUTPUT_MAGNITUDE;
  spectra->floor = spectrum->floor;
  const SpecStage *log = find_stage (plan, SPEC_STAGE_LOG);
  if (log)
    spectra->log =
        (SpecLogGradient){true, log->log.floor, log->log.addend, (float) (log->log.factor / G_LN2)};
  const SpecStage *filterbank = spec_plan_leading_filterbank (plan);
  return (!filterbank || prepare_filterbank (self, filterbank, error)) &&
      (self->reanalyses ||
          open_forward (self, SPEC_FORWARD_SPECTRA,
              spec_plan_new_up_to (plan, plan->spectrum, SPEC_OUTPUT_COMPLEX), 1, error));
}

static gboolean
open_gpu (SpecSynthesizer *self, GError **error)
{
  const SpecFrameStage *frame = &self->plan->frame->frame;
  const gboolean may_fuse = self->options.backend != SPEC_CHOOSE_CUFFT &&
      self->task != SPEC_TASK_INVERSE_GRADIENT && !frame->removes_dc &&
      frame->frame_preemphasis == 0;
  const SpecStage *filterbank = spec_plan_leading_filterbank (self->plan);
  self->gpu = spec_gpu_steps_new (self->options.device, error);
  return self->gpu &&
      (!filterbank ||
          spec_gpu_steps_try_multiplying (self->gpu, filterbank, &self->multiplies, error)) &&
      (!may_fuse ||
          spec_gpu_steps_try_fusing (self->gpu, &self->batch.windows, &self->is_fused, error)) &&
      (!self->is_fused || self->task != SPEC_TASK_GRADIENT ||
          spec_gpu_steps_try_reanalysing (self->gpu, self->plan, &self->reanalyses, error));
}

SpecSynthesizer *
spec_synthesizer_new (SpecTask task, SpecPlan *plan, guint channels, const SpecOptions *options,
    const SpecWorkload *workload, GError **error)
{
  if (!spec_task_check (task, plan, error))
    return NULL;
  const SpecSettings *s = &plan->settings;
  g_autoptr (SpecSynthesizer) self = g_new (SpecSynthesizer, 1);
  *self = (SpecSynthesizer){task, spec_plan_ref (plan), *options, *workload,
      .tables = g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref),
      .batch = {.spectra = {.first = spec_plan_first_kept_bin (plan),
                    .count = plan->spectrum->output.bins},
          .windows = {s->fft_size, s->hop_size, s->window_size, plan->window_offset},
          .channels = task == SPEC_TASK_GRADIENT ? plan->output.channels : channels}};
  self->options.threads =
      MIN (options->threads ? options->threads : G_MAXUINT, spec_usable_cores ());
  if (workload->use != SPEC_USE_CALLER_STREAM)
    self->options.backend = SPEC_CHOOSE_CPU;
  else if (!open_gpu (self, error))
    return NULL;

  self->adds_at_once = !self->gpu && task == SPEC_TASK_INVERSE && spec_cpu_can_invert (s->fft_size);
  choose_sizes (self);
  const gboolean folds = task != SPEC_TASK_INVERSE_GRADIENT && !self->is_fused;
  if (!(task == SPEC_TASK_GRADIENT ? prepare_gradient (self, error)
                                   : prepare_inverse (self, error)) ||
      (folds &&
          !open_forward (self, SPEC_FORWARD_FOLDED, new_folded_plan (plan, task, error),
              self->batch.channels, error)))
    return NULL;
  return g_steal_pointer (&self);
}

void
spec_synthesizer_free (SpecSynthesizer *self)
{
  for (guint i = 0; i < SPEC_FORWARD_COUNT; i++)
    g_clear_pointer (&self->forward[i], spec_executor_free);
  g_clear_pointer (&self->gpu, spec_gpu_steps_free);
  g_ptr_array_unref (self->tables);
  spec_plan_unref (self->plan);
  g_free (self->workspace);
  g_free (self);
}

const SpecBackendClass *
spec_synthesizer_get_backend (const SpecSynthesizer *self)
{
  const SpecExecutor *folded = self->forward[SPEC_FORWARD_FOLDED];
  return self->is_fused
      ? &spec_backend_fused
      : spec_executor_get_status (folded ? folded : self->forward[SPEC_FORWARD_SPECTRA]).backend;
}
