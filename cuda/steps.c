/* Launches the steps from spectra back to samples. */
#include "cuda/gpu-backend.h"

#define FIRST_KERNEL SPEC_KERNEL_BAND_GRADIENTS
G_STATIC_ASSERT (FIRST_KERNEL + SPEC_STEP_HALVE_EDGES == SPEC_KERNEL_HALVE_EDGES);

/* Each block of a fused synthesis first redoes the frames that reach into its stretch. With more of
 * those, the separate steps are quicker. */
#define MOST_EARLIER_FRAMES 64

/* A stretch has at most so many frames for each earlier one, or so many rounds if that is more.
 * Longer ones would leave more of the card idle while the last blocks finish. */
#define MOST_FRAMES_AN_EARLIER_ONE 48
#define MOST_ROUNDS 8

struct SpecGpuSteps {
  gint device;
  SpecCudaStream *stream;
  GPtrArray *tables;
  void *functions[SPEC_STEP_SYNTHESISE];
  void *measuring;

  /* For a fused synthesis. */
  SpecGpuKernel kernel;
  SpecKernelInfo info;
  const SpecFusedShape *shape; /* but for its threads and teams */
  guint teams;
  guint resident_blocks; /* on the whole card */
  SpecSynthesisArgs args;

  /* For a dense filterbank. */
  void *small_tiles;
  void *large_tiles;
  SpecRowArgs product;
};

static gboolean
load (gint device, guint kernel, void **function, GError **error)
{
  SpecKernelInfo info;
  if (!spec_gpu_describe_kernel (device, kernel, &info, error))
    return FALSE;
  *function = info.function;
  return TRUE;
}

SpecGpuSteps *
spec_gpu_steps_new (gint device, GError **error)
{
  g_autoptr (SpecGpuSteps) self = g_new (SpecGpuSteps, 1);
  *self = (SpecGpuSteps){device, .tables = g_ptr_array_new ()};
  g_auto (SpecDeviceScope) scope = {0};
  SpecCudaStream *stream;
  if (!spec_device_enter (&scope, device, error) ||
      !spec_device_check (spec_cuda->stream_new (&stream), "creating its streams", error))
    return NULL;
  self->stream = stream;
  for (guint kind = 0; kind < G_N_ELEMENTS (self->functions); kind++)
    if (!load (device, FIRST_KERNEL + kind, &self->functions[kind], error))
      return NULL;
  return load (device, SPEC_KERNEL_MEASURE_SIGNALS, &self->measuring, error)
      ? g_steal_pointer (&self)
      : NULL;
}

void
spec_gpu_steps_free (SpecGpuSteps *self)
{
  g_auto (SpecDeviceScope) scope = {0};
  if (self->stream && spec_device_enter_to_free (&scope, self->device)) {
    spec_cuda->stream_sync (self->stream);
    spec_cuda->stream_free (self->stream);
    for (guint i = 0; i < self->tables->len; i++)
      spec_cuda->release (SPEC_MEMORY_DEVICE, self->tables->pdata[i]);
  }
  g_ptr_array_unref (self->tables);
  g_free (self);
}

void *
spec_gpu_steps_get_stream (const SpecGpuSteps *self)
{
  return self->stream;
}

gboolean
spec_gpu_steps_copy (SpecGpuSteps *self, const SpecCopy *copy, guint64 timeout, GError **error)
{
  g_auto (SpecDeviceScope) scope = {0};
  if (copy->width == 0)
    return TRUE;
  return spec_device_enter (&scope, self->device, error) &&
      (!timeout ||
          spec_device_check (
              spec_device_wait_within (self->device, self->stream, timeout), "computing", error)) &&
      spec_device_check (spec_cuda->copy (copy, self->stream), "copying", error) &&
      spec_device_check (spec_cuda->stream_sync (self->stream), "copying", error);
}

const void *
spec_gpu_steps_add_table (SpecGpuSteps *self, GBytes *contents, GError **error)
{
  SpecCopy copy = {.rows = 1};
  copy.from = g_bytes_get_data (contents, &copy.width);
  if (!(copy.to = spec_gpu_alloc (self->device, SPEC_MEMORY_DEVICE, copy.width, error)))
    return NULL;
  g_ptr_array_add (self->tables, copy.to);
  return spec_gpu_steps_copy (self, &copy, 0, error) ? copy.to : NULL;
}

/* 0 if the size has none. */
static SpecGpuKernel
find_synthesis (guint size)
{
#define FIND(unused, other, threads) size == (other) ? SPEC_KERNEL_SYNTHESISE_##other:
  return SPEC_SYNTHESIS_SIZES (FIND, ) 0;
}

/* Takes over the contents of all the tables. */
static gboolean
add_tables (SpecGpuSteps *self, SpecGpuTable *tables, GError **error)
{
  gboolean are_added = TRUE;
  for (guint i = 0; i < SPEC_TABLE_COUNT; i++) {
    g_autoptr (GBytes) contents = tables[i].contents;
    if (contents && are_added)
      are_added = (tables[i].on_gpu = spec_gpu_steps_add_table (self, contents, error)) != NULL;
  }
  return are_added;
}

static gboolean
add_twiddles (SpecGpuSteps *self, const SpecFusedShape *shape, GError **error)
{
  SpecGpuTable tables[SPEC_TABLE_COUNT] = {0};
  spec_tables_for_twiddles (shape, tables);
  const gboolean are_added = add_tables (self, tables, error);
  self->args.middle_twiddles = tables[SPEC_TABLE_MIDDLE_TWIDDLES].on_gpu;
  self->args.last_twiddles = tables[SPEC_TABLE_LAST_TWIDDLES].on_gpu;
  self->args.split_twiddles = tables[SPEC_TABLE_SPLIT_TWIDDLES].on_gpu;
  return are_added;
}

gboolean
spec_gpu_steps_try_fusing (
    SpecGpuSteps *self, const SpecWindows *windows, gboolean *is_fused, GError **error)
{
  const guint hop = windows->hop, earlier_frames = (windows->window_size - 1) / hop;
  *is_fused = FALSE;
  self->kernel = find_synthesis (windows->size);
  if (!self->kernel || hop > windows->window_size || earlier_frames > MOST_EARLIER_FRAMES)
    return TRUE;

  const SpecFusedShape *shape =
      spec_kernel_shape (spec_kernel_find (windows->size, FALSE, SPEC_FOR_ANY));
  self->shape = shape;
  self->info = spec_kernel_needs (self->kernel);
  const guint threads = self->info.threads;
  self->teams = threads / shape->team;
  self->args = (SpecSynthesisArgs){.hop_reciprocal = spec_reciprocal (hop),
      .earlier_frames = earlier_frames,
      .ring_floats = spec_round_up (MAX (windows->window_size - hop, 1), (gsize) 4 * threads),
      .adds_quads = (hop | windows->window_size | windows->window_offset) % 4 == 0};
  self->args.ring_step = self->teams * hop % self->args.ring_floats;
  self->info.shared_bytes = sizeof (float) *
      (SPEC_BLOCK_FLOATS (shape->first, shape->middle, shape->last, threads) +
          self->args.ring_floats);

  g_auto (SpecDeviceScope) scope = {0};
  SpecGpuInfo card;
  if (!spec_device_enter (&scope, self->device, error) ||
      !spec_gpu_describe (self->device, &card, error) ||
      !spec_device_check (spec_cuda->load_kernel (self->device, self->kernel, &self->info),
          "loading its kernels", error))
    return FALSE;
  self->resident_blocks = self->info.resident_blocks * card.multiprocessors;
  *is_fused = self->resident_blocks > 0;
  return !*is_fused || add_twiddles (self, shape, error);
}

gboolean
spec_gpu_steps_try_reanalysing (
    SpecGpuSteps *self, const SpecPlan *plan, gboolean *reanalyses, GError **error)
{
  const SpecFusedShape *shape = self->shape;
  const SpecStage *filterbank = spec_plan_leading_filterbank (plan);
  const guint bands = filterbank ? filterbank->output.bins : 0;
  const guint bin_floats = spec_round_up (shape->points + 1, 4);
  *reanalyses = plan->settings.output != SPEC_OUTPUT_COMPLEX &&
      plan->input.format == SPEC_FORMAT_F32 && !plan->input.big_endian &&
      plan->input.channels == plan->output.channels && spec_plan_decode_scale (plan) == 1 &&
      plan->frame->frame.stream_preemphasis == 0 && bin_floats + bands <= shape->row_floats &&
      (!filterbank || spec_filter_pieces_stage (plan));
  if (!*reanalyses)
    return TRUE;

  SpecSynthesisArgs *args = &self->args;
  SpecGpuTable tables[SPEC_TABLE_COUNT] = {0};
  spec_tables_for_window (plan, shape, tables);
  args->bins = spec_bins (plan);
  args->values = bands;
  if (filterbank)
    args->band_start = spec_filter_pieces_build (
        plan, self->info.threads, shape->row_floats - bands, tables, &args->filterbank);
  const gboolean are_added = add_tables (self, tables, error);
  args->analysis_window = tables[SPEC_TABLE_WINDOW].on_gpu;
  args->filterbank.pieces = tables[SPEC_TABLE_FILTERS].on_gpu;
  args->filterbank.weights = tables[SPEC_TABLE_WEIGHTS].on_gpu;
  return are_added;
}

gboolean
spec_gpu_steps_try_multiplying (
    SpecGpuSteps *self, const SpecStage *filterbank, gboolean *multiplies, GError **error)
{
  if (!(*multiplies = spec_matrix_takes (filterbank)))
    return TRUE;
  SpecGpuTable table = {0};
  spec_matrix_build (filterbank, TRUE, &table);
  g_autoptr (GBytes) contents = table.contents;
  self->product.input_width = filterbank->output.bins;
  return load (self->device, SPEC_KERNEL_SMALL_TILES, &self->small_tiles, error) &&
      load (self->device, SPEC_KERNEL_LARGE_TILES, &self->large_tiles, error) &&
      (self->product.table = spec_gpu_steps_add_table (self, contents, error));
}

/* A thread's values lie four to a quad, with the quads of a team's threads side by side. */
const void *
spec_gpu_steps_add_bin_table (
    SpecGpuSteps *self, GBytes *contents, guint first, guint count, GError **error)
{
  const SpecFusedShape *shape = self->shape;
  const gsize rows = g_bytes_get_size (contents) / sizeof (guint32) / count;
  const gsize quads = SPEC_HELD_QUADS (shape->last);
  const guint32 *values = g_bytes_get_data (contents, NULL);
  SpecGpuTable table = {0};
  guint32 (*held)[4] = spec_gpu_table_new (&table, rows * quads * shape->team, sizeof *held);
  g_autoptr (GBytes) ordered = table.contents;
  for (guint rank = 0; rank < shape->team; rank++) {
    for (guint i = 0; i <= 2 * shape->last; i++) {
      const guint place =
          spec_held_bin (shape->first * shape->middle, shape->last, rank, i) - first;
      for (gsize row = 0; row < rows && place < count; row++)
        held[(row * quads + i / 4) * shape->team + rank][i % 4] = values[row * count + place];
    }
  }
  return spec_gpu_steps_add_table (self, ordered, error);
}

/* Cuts the lines into stretches of whole rounds, so that their blocks fill the card a whole number
 * of times. */
static SpecLaunch
describe_synthesis (SpecGpuSteps *self, const SpecStep *step)
{
  SpecSynthesisArgs *args = &self->args;
  const SpecOverlap *batch = &step->batch;
  const gint64 hop = batch->windows.hop, earlier = args->earlier_frames, lines = step->rows;
  const gint64 first = spec_divide_down (batch->first_position, hop);
  const gint64 frames =
      spec_divide_down ((gint64) batch->first_position + batch->positions - 1, hop) + 1 - first;
  const gint64 longest = MAX (MOST_FRAMES_AN_EARLIER_ONE * earlier, MOST_ROUNDS * self->teams);
  const gint64 fills = (gint64) spec_divide_up (lines * frames, self->resident_blocks * longest);
  const gint64 stretches = MAX (fills * self->resident_blocks / lines, 1);
  const gint64 wanted = (gint64) spec_divide_up (frames, stretches);
  args->batch = *batch;
  args->first_frame = (gint32) first;
  args->stretch_frames = spec_round_up (wanted + earlier, self->teams) - earlier;
  args->line_stretches = spec_divide_up (frames, args->stretch_frames);
  return (SpecLaunch){self->kernel, self->info.function, lines * args->line_stretches, 1,
      self->info.threads, self->info.shared_bytes, args};
}

static SpecLaunch
describe_product (SpecGpuSteps *self, const SpecStep *step)
{
  SpecRowArgs *args = &self->product;
  args->tiling = (SpecTiling){.rows = step->rows, .columns = step->columns};
  args->input = step->product.bands;
  args->output = step->product.levels;
  const SpecGpuKernel kernel = spec_matrix_choose (args, args->input_width, 1);
  return spec_tiled_launch (
      kernel, kernel == SPEC_KERNEL_SMALL_TILES ? self->small_tiles : self->large_tiles, args);
}

static SpecLaunch
describe_step (const SpecGpuSteps *self, SpecStepArgs *args)
{
  const SpecStep *step = &args->step;
  const SpecGpuKernel kernel = FIRST_KERNEL + step->kind;
  void *function = self->functions[step->kind];
  if (step->kind == SPEC_STEP_MEANS) {
    const guint ranks =
        MIN (spec_divide_up (step->batch.windows.window_size, 16), SPEC_MEANS_THREADS);
    const guint bits = args->tiling.rank_bits = g_bit_storage (ranks) - 1;
    return (SpecLaunch){kernel, function, spec_divide_up (step->rows, SPEC_MEANS_THREADS >> bits),
        1, SPEC_MEANS_THREADS, SPEC_MEANS_THREADS * sizeof (float), args};
  }
  if (step->kind == SPEC_STEP_OVERLAP_ADD)
    args->by_hop = spec_divisor (step->batch.windows.hop);

  /* These kernels take all of a thread's columns at once. */
  const gboolean is_deep = step->kind == SPEC_STEP_FOLD || step->kind == SPEC_STEP_OVERLAP_ADD ||
      step->kind == SPEC_STEP_GATHER;
  args->tiling = (is_deep ? spec_tiling : spec_shallow_tiling) (step->rows, step->columns);
  return spec_tiled_launch (kernel, function, args);
}

gboolean
spec_gpu_steps_enqueue (
    SpecGpuSteps *self, const SpecStep *step, const SpecCallerStream *caller, GError **error)
{
  SpecStepArgs args = {.step = *step};
  const SpecLaunch launch = step->kind == SPEC_STEP_SYNTHESISE ? describe_synthesis (self, step)
      : step->kind == SPEC_STEP_MULTIPLY                       ? describe_product (self, step)
                                                               : describe_step (self, &args);
  g_auto (SpecDeviceScope) scope = {0};
  return spec_device_enter (&scope, self->device, error) &&
      spec_device_check (
          spec_cuda->launch (&launch, spec_caller_stream (caller)), "starting a batch", error);
}

gboolean
spec_gpu_steps_measure (SpecGpuSteps *self, const SpecFraming *framing, const SpecSignals *signals,
    gint64 padded_samples, SpecExtent *extents, const SpecCallerStream *caller, GError **error)
{
  SpecMeasureArgs args = {
      .framing = *framing, .padded_samples = padded_samples, .extents = extents};
  g_auto (SpecDeviceScope) scope = {0};
  return spec_device_enter (&scope, self->device, error) &&
      spec_device_check (
          spec_gpu_measure (self->measuring, &args, signals, 1, spec_caller_stream (caller)),
          "counting frames", error);
}
