/* The `fused` back end: one kernel from samples to output. A long average or a DCT adds a small
 * second one, on values that are already reduced. */
#include "cuda/transforms.h"

/* Blocks take several sets each only while the grid still fills the card this many times. */
#define LEAST_WAVES 8

/* With more, a row in shared memory would leave a multiprocessor only one block. The planned kernel
 * then keeps an average's totals in its output. */
#define MOST_POINTS_AVERAGED_IN_ROWS 9000

/* In the time of a frame: starting and storing a part of an average, and a launch to merge parts.
 */
#define PART_COST 0.7
#define MERGE_COST 1.5

/* Samples that were fetched further ahead would leave the L2 cache before their turn. */
#define MOST_PREFETCHED_BYTES (8 << 20)

/* That is all the arguments that a launch may have. */
G_STATIC_ASSERT (sizeof (SpecFusedArgs) <= 4096);

typedef struct {
  SpecGpuBackend parent;
  guint kernel;
  void *function;
  SpecFusedShape shape;
  SpecPlannedShape planned;
  SpecFilterbankArgs filterbank;
  guint resident_blocks; /* on the whole card */

  /* The kernel runs the stages before `first_unfused`. If that is the average, the kernel also
   * averages parts of up to SPEC_PART_FRAMES frames. */
  const SpecStage *first_unfused;
  gboolean averages;
  guint values;     /* in a row that the kernel writes */
  gsize most_parts; /* that the scratch holds */
} Fused;

/* 0 where no kernel has that size. */
static guint
find_kernel (const SpecSettings *settings, SpecFusedUse use)
{
  const gboolean is_iq = settings->input == SPEC_INPUT_IQ;
  const guint compiled = spec_kernel_find (settings->fft_size, is_iq, use);
  return !compiled && spec_planner_takes (settings->fft_size, is_iq) ? SPEC_KERNEL_PLANNED
                                                                     : compiled;
}

static gboolean
is_compiled (const Fused *self)
{
  return self->kernel >= SPEC_KERNEL_FIRST_COMPILED;
}

static gboolean
has_filterbank (const Fused *self)
{
  return self->first_unfused > self->parent.plan->spectrum + 1;
}

/* Whether a group may be longer than the kernel averages at once. */
static gboolean
has_parts (const Fused *self)
{
  const guint average = self->averages ? self->parent.plan->average->average.frames : 1;
  return average == 0 || average > SPEC_PART_FRAMES;
}

static void
prepare_compiled (Fused *self)
{
  const SpecPlan *plan = self->parent.plan;
  SpecFusedShape *shape = &self->shape;
  *shape = *spec_kernel_shape (self->kernel);
  if (self->averages && shape->use != SPEC_FOR_AVERAGES)
    shape->shared_bytes += sizeof (float) * SPEC_TOTAL_FLOATS (shape->last) * shape->threads;
  spec_tables_for_window (plan, shape, self->parent.tables);
  spec_tables_for_twiddles (shape, self->parent.tables);
  if (has_filterbank (self))
    spec_filter_pieces_build (
        plan, shape->threads, shape->row_floats, self->parent.tables, &self->filterbank);
}

static const char *
name_planned (const SpecPlannedShape *planned)
{
  g_autoptr (GString) name = g_string_new ("fused-planned-");
  g_string_append_printf (name, "%ux", planned->first);
  for (guint i = 0; i < planned->middle_count; i++)
    g_string_append_printf (name, "%ux", planned->middles[i].radix);
  g_string_append_printf (name, "%u", planned->last);
  return g_intern_string (name->str);
}

static void
prepare_planned (Fused *self)
{
  const SpecPlan *plan = self->parent.plan;
  const SpecSource *source = &self->parent.source;
  const guint points = spec_transform_points (&plan->settings);
  const gboolean has_rows =
      has_filterbank (self) || (self->averages && points <= MOST_POINTS_AVERAGED_IN_ROWS);
  SpecPlannedShape *planned = &self->planned;
  *planned = spec_planner_choose (points, has_rows, source->remove_dc);
  planned->size = plan->settings.fft_size;
  spec_tables_for_planned (plan, planned, self->parent.tables);

  guint row_floats = has_rows ? points + 1 : 0;
  if (has_filterbank (self)) {
    const guint filtered = spec_filter_pieces_build (plan, planned->threads,
        row_floats + 2 * planned->threads / planned->frames, self->parent.tables,
        &self->filterbank);
    row_floats = MAX (row_floats, filtered);
  }
  planned->row_floats = spec_round_up (row_floats, 4);

  const guint frame_floats = SPEC_NOTE_FLOATS + planned->row_floats + 2 * planned->frame_pitch +
      (source->remove_dc ? 2 * planned->first_butterflies : 0);
  self->shape = (SpecFusedShape){.name = name_planned (planned),
      .size = planned->size,
      .threads = planned->threads,
      .teams = planned->frames,
      .shared_bytes = sizeof (float) * planned->frames * frame_floats,
      .most_sets = 1};
}

static gboolean
is_plain (const Fused *self)
{
  const SpecSource *source = &self->parent.source;
  const SpecPlan *plan = self->parent.plan;
  const gboolean is_packed = source->sample_stride == sizeof (float) &&
      (self->parent.resampler.function || !plan->input.has_gaps);
  return source->format == SPEC_FORMAT_F32 && source->mixed == 1 && is_packed &&
      spec_source_is_plain (source, plan) && plan->spectrum->spectrum.output == SPEC_OUTPUT_POWER;
}

static gboolean
keeps_all_bins (const Fused *self)
{
  const SpecPlan *plan = self->parent.plan;
  return !has_filterbank (self) &&
      plan->spectrum->output.bins == spec_settings_count_bins (&plan->settings);
}

static guint
choose_kernel (const Fused *self)
{
  const SpecPlan *plan = self->parent.plan;
  const SpecSettings *settings = &plan->settings;
  if (self->averages)
    return find_kernel (settings, SPEC_FOR_AVERAGES);

  const gboolean gives_all_bins =
      self->first_unfused == spec_plan_stages_end (plan) && keeps_all_bins (self);
  const SpecFusedUse use = has_filterbank (self) ? SPEC_FOR_PLAIN_BANDS : SPEC_FOR_PLAIN_BINS;
  const guint plain = is_plain (self) && (has_filterbank (self) || gives_all_bins)
      ? spec_kernel_find (settings->fft_size, settings->input == SPEC_INPUT_IQ, use)
      : 0;
  if (plain && spec_kernel_shape (plain)->use == use)
    return plain;
  return find_kernel (settings, has_filterbank (self) ? SPEC_FOR_BANDS : SPEC_FOR_ANY);
}

static gboolean
prepare (SpecGpuBackend *backend, const SpecBackendConfig *config, GError **error)
{
  Fused *self = (Fused *) backend;
  const SpecPlan *plan = backend->plan;
  const gboolean has_room = spec_transform_points (&plan->settings) <= SPEC_MOST_FILTERED_POINTS;
  self->first_unfused = plan->spectrum + (has_room && spec_filter_pieces_stage (plan) ? 2 : 1);
  self->values = spec_shape_values (&self->first_unfused[-1].output);
  /* The kernel averages bins, before any filterbank. That gives a band's mean, but not its peak.
   * It also weighs all frames alike. */
  self->averages = self->first_unfused == plan->average && !spec_framing_shares (&plan->framing) &&
      !(has_filterbank (self) && plan->average->average.takes_maximum);

  /* Each group may end with a short part, and the scratch has one part for so many frames. */
  if (self->averages)
    backend->parent.overhead_frames +=
        has_parts (self) ? SPEC_PART_FRAMES / 2 : plan->average->average.frames;

  self->kernel = choose_kernel (self);
  if (!is_compiled (self))
    prepare_planned (self);
  else
    prepare_compiled (self);
  backend->parent.variant = self->shape.name;

  SpecKernelInfo kernel = {.name = self->shape.name,
      .threads = (gint) self->shape.threads,
      .shared_bytes = self->shape.shared_bytes};
  SpecGpuInfo card;
  if (!spec_gpu_backend_load (backend, self->kernel, &kernel, error) ||
      !spec_stages_prepare (backend, self->first_unfused, error) ||
      !spec_gpu_describe (backend->device, &card, error))
    return FALSE;
  self->function = kernel.function;
  self->resident_blocks = kernel.resident_blocks * card.multiprocessors;
  return TRUE;
}

/* The floats of scratch for each frame or part that the kernel writes. */
static gsize
count_part_floats (const Fused *self)
{
  const SpecPlan *plan = self->parent.plan;
  return (gsize) spec_plan_transformed_channels (plan) *
      spec_plan_widest_row (plan, self->first_unfused - 1);
}

/* How many frames the whole card works on at once. */
static guint
count_resident_frames (const Fused *self)
{
  return spec_divide_up (self->resident_blocks * self->shape.teams,
      spec_plan_transformed_channels (self->parent.plan));
}

static void
add_scratch (SpecGpuBackend *backend, SpecArena *arena, guint frames)
{
  Fused *self = (Fused *) backend;
  const guint average = self->averages ? backend->plan->average->average.frames : 1;
  /* Each group ends with a short part, and is itself longer than a part. So may each segment. A
   * small job has shorter parts, to fill the card. */
  const gsize parts = self->most_parts = backend->max_segments - 1 +
      (has_parts (self) ? MAX (2 * spec_divide_up (frames, SPEC_PART_FRAMES),
                              MIN (frames / 2, count_resident_frames (self)))
                        : spec_divide_up (frames, average));
  const guint launches = spec_stages_count_launches (
      backend->plan, self->first_unfused, self->averages ? SPEC_PART_FRAMES : 1);
  for (guint i = 0; i < MIN (launches, G_N_ELEMENTS (backend->scratch)); i++)
    spec_arena_add (arena, &backend->scratch[i], parts * count_part_floats (self) * sizeof (float));
}

/* Whether every signal starts on a multiple of `bytes`, given where the first does. */
static gboolean
is_aligned (const SpecSource *source, guintptr address, guint bytes)
{
  return (address | (guintptr) source->signals.stride) % bytes == 0;
}

static gboolean
is_s16_stereo (const SpecSource *source, const SpecSamples *samples)
{
  return source->format == SPEC_FORMAT_S16 && source->sample_stride == 4 && !source->is_iq &&
      is_aligned (source, (guintptr) samples->data, 4);
}

static gboolean
has_aligned_iq_pairs (const SpecSource *source, const SpecSamples *samples)
{
  const guint pair_bytes = 2 * source->sample_bytes;
  return spec_format_loads_iq (source->format) && source->sample_stride == pair_bytes &&
      is_aligned (source, (guintptr) samples->data, pair_bytes);
}

/* Whether the kernel can take the steps before the window on samples that are in registers. */
static gboolean
prepares_in_registers (const Fused *self)
{
  const SpecSource *source = &self->parent.source;
  if (source->subtracts_baseline)
    return FALSE;
  if (source->stream_preemphasis != 0 && (source->remove_dc || source->is_iq))
    return FALSE;
  if (source->stream_preemphasis == 0 && source->frame_preemphasis == 0)
    return TRUE;
  if (source->format == SPEC_FORMAT_F16 || (source->format == SPEC_FORMAT_F32 && source->mixed > 1))
    return FALSE;
  if (is_compiled (self))
    return TRUE;
  const gboolean is_s16_mono = source->format == SPEC_FORMAT_S16 && source->sample_stride == 2;
  return (source->format == SPEC_FORMAT_F32 || is_s16_mono) && !source->is_iq &&
      (source->frame_preemphasis == 0 || source->window_offset == 0);
}

static SpecLoad
choose_load (const Fused *self, const SpecSource *source, const SpecFusedSegment *segment)
{
  const SpecSamples *samples = &segment->samples;
  if (is_compiled (self) && source->is_wide && !source->is_iq &&
      source->format == SPEC_FORMAT_F64 && source->sample_stride == sizeof (gdouble))
    return SPEC_LOAD_DOUBLES;
  if (source->big_endian || source->format == SPEC_FORMAT_U16 || !prepares_in_registers (self))
    return SPEC_LOAD_BUFFERED;
  if (source->is_iq)
    return has_aligned_iq_pairs (source, samples) ? SPEC_LOAD_IQ_PAIRS : SPEC_LOAD_BUFFERED;
  if (!segment->s16_stereo) {
    const gboolean mixes_floats = source->mixed == 2 && source->format == SPEC_FORMAT_F32;
    if (mixes_floats && source->is_planar)
      return SPEC_LOAD_PLANAR_MIX;
    if (mixes_floats && is_aligned (source, segment->origin, 8))
      return SPEC_LOAD_INTERLEAVED_MIX;
    if (source->mixed > 1 || (source->sample_bytes != 2 && source->sample_bytes != 4))
      return SPEC_LOAD_BUFFERED;
    if (source->sample_bytes == 2)
      return source->sample_stride == 2 ? SPEC_LOAD_S16 : SPEC_LOAD_STRIDED_S16;
    if (source->sample_stride != 4)
      return SPEC_LOAD_STRIDED_WORDS;
  }

  const gboolean planes_pair_up = !source->is_planar || samples->channel_stride % 8 == 0;
  const gboolean pairs_up =
      is_aligned (source, segment->origin, 8) && source->hop % 2 == 0 && planes_pair_up;
  return pairs_up ? SPEC_LOAD_WORD_PAIRS : SPEC_LOAD_WORDS;
}

/* Finds the sets whose frames are all inner ones. */
static void
find_direct_sets (const Fused *self, const SpecFusedArgs *args, SpecFusedSegment *segment)
{
  const SpecSamples *samples = &segment->samples;
  const guint channels = args->source.channels;
  const guint first = samples->first_inner_frame + args->frames_before;
  const guint end = samples->end_inner_frame - MIN (args->frames_behind, samples->end_inner_frame);
  if (args->is_ragged || segment->load == SPEC_LOAD_BUFFERED || first >= end)
    return;

  /* A set may run on into the next signal if that starts with direct frames, or if there is none.
   */
  const gboolean reaches_end = end == segment->parts.frames;
  const gboolean runs_on = reaches_end && (first == 0 || args->source.signals.count == 1);
  const guint end_item =
      (reaches_end ? segment->parts.count : spec_part_of (&segment->parts, end)) * channels;
  segment->first_direct_item =
      first ? (spec_part_of (&segment->parts, first - 1) + 1) * channels : 0;
  const guint spare = segment->first_direct_item + (runs_on ? 0 : self->shape.teams - 1);
  segment->direct_items = end_item - MIN (spare, end_item);
}

static gsize
count_parts (const SpecGpuJob *job, const SpecGpuSegment *segments, guint count, guint span)
{
  gsize parts = 0;
  for (guint i = 0; i < count; i++)
    parts += spec_parts (&segments[i], span).count;
  return parts * job->source.signals.count;
}

/* Groups are cut into the parts that the card should finish soonest. It takes them in waves, so 147
 * groups of 12 frames on 132 multiprocessors take 24 frames' time whole, and 18 in halves. */
static guint
choose_span (const Fused *self, const SpecGpuJob *job, const SpecGpuSegment *segments, guint count)
{
  const guint group = segments->group;
  if (!self->averages)
    return 1;
  if (group <= SPEC_PART_FRAMES && (!has_parts (self) || count > 1))
    return group;

  guint best = MIN (group, SPEC_PART_FRAMES);
  gdouble least_time = G_MAXDOUBLE;
  for (guint span = best; span >= 2; span--) {
    const gsize parts = count_parts (job, segments, count, span);
    const gsize waves = spec_divide_up (parts, count_resident_frames (self));
    const gdouble time = (gdouble) waves * (span + PART_COST) + (span < group ? MERGE_COST : 0);
    if (parts <= self->most_parts && time < least_time) {
      least_time = time;
      best = span;
    }
  }
  return best;
}

static SpecFusedSegment
describe_segment (const Fused *self, const SpecFusedArgs *args, const SpecGpuSegment *segment)
{
  const SpecSource *source = &args->source;
  SpecFusedSegment fused = {.samples = segment->samples,
      .parts = spec_parts (segment, args->span),
      .s16_stereo = is_s16_stereo (source, &segment->samples)};
  const SpecSamples *samples = &segment->samples;
  const gint64 start = samples->window_start - source->window_offset - samples->first_sample;
  fused.origin = (guintptr) samples->data + start * source->sample_stride;
  fused.load = choose_load (self, source, &fused);
  fused.items = source->signals.count * fused.parts.count * source->channels;
  find_direct_sets (self, args, &fused);
  return fused;
}

/* An average asks ahead for its next frame. Otherwise a block asks for the samples of one that will
 * start when half of those now running have ended. A team of a compiled shape asks for what a frame
 * adds to the one before, and a block of the planned kernel for a whole set, if that is in one
 * piece. Among short signals, that is the same frame of a later one. */
static SpecPrefetch
choose_prefetch (const Fused *self, const SpecFusedArgs *args)
{
  const SpecSource *source = &args->source;
  const gsize hop_bytes = (gsize) MIN (source->hop, source->window_size) * source->sample_stride;
  const guint frames_ahead = MIN (MAX (MOST_PREFETCHED_BYTES / hop_bytes, 1),
      MAX (self->resident_blocks / 2, 1) * args->items_per_block / source->channels);
  const guint signal_frames = args->segments->parts.frames;
  SpecPrefetch prefetch = {.frames = self->averages ? 1 : frames_ahead};
  if (!self->averages && source->signals.count > 1 && signal_frames < 2 * frames_ahead)
    prefetch = (SpecPrefetch){.signals = spec_divide_up (frames_ahead, signal_frames)};

  prefetch.has_second_plane = source->is_planar && source->mixed > 1;
  if (is_compiled (self)) {
    prefetch.bytes = MIN (source->hop, source->window_size - 1) * source->sample_stride;
    prefetch.channel_lines = source->is_planar ? 0 : self->shape.team;
  } else if (source->channels == 1 && (!self->averages || self->shape.teams == 1) &&
      source->hop <= source->window_size) {
    prefetch.bytes = prefetch.signals ? 0 : self->shape.teams * source->hop * source->sample_stride;
  }
  return prefetch;
}

/* The bulk copy of complex rows needs each to start on a whole bin. */
static gboolean
writes_whole_rows (const Fused *self, const SpecFusedArgs *args, guint segments)
{
  for (guint i = 0; i < segments && args->bins.value == SPEC_BIN_COMPLEX; i++)
    if ((guintptr) args->segments[i].output % (2 * sizeof (float)))
      return FALSE;
  return keeps_all_bins (self);
}

static void
describe_rows (const Fused *self, SpecFusedArgs *args, guint segments)
{
  const SpecFusedShape *shape = &self->shape;
  const gboolean is_complex = args->bins.value == SPEC_BIN_COMPLEX;
  args->writes_whole_rows = writes_whole_rows (self, args, segments);
  const guint padded_floats = is_complex ? shape->team_floats : shape->row_floats;
  args->row_floats = args->writes_whole_rows ? self->values : padded_floats;

  if (is_complex)
    args->rows = SPEC_ROWS_COMPLEX;
  else if (args->bins.value == SPEC_BIN_MAGNITUDE || self->averages)
    args->rows = SPEC_ROWS_OTHER;
  else
    args->rows =
        args->writes_whole_rows && args->log.enabled ? SPEC_ROWS_LOG_POWER : SPEC_ROWS_POWER;
}

/* The caller has filled in the arguments' source, span, log and segments. */
static SpecStatus
launch (const Fused *self, SpecFusedArgs *args, guint segments, SpecCudaStream *stream)
{
  const SpecPlan *plan = self->parent.plan;
  const SpecGpuTable *tables = self->parent.tables;
  const SpecFusedShape *shape = &self->shape;
  guint items = 0, most_items = 0;
  for (guint i = 0; i < segments; i++) {
    items += args->segments[i].items;
    most_items = MAX (most_items, args->segments[i].items);
  }
  const guint waves = items / shape->teams / self->resident_blocks;
  const guint sets =
      self->averages || args->is_ragged ? 1 : CLAMP (waves / LEAST_WAVES, 1, shape->most_sets);

  if (args->source.signals.count > 1) {
    args->by_signal_parts = spec_divisor (args->segments->parts.count);
    args->signal_items = args->segments->parts.count * args->source.channels;
    args->by_signal_items = spec_divisor (args->signal_items);
  }
  args->items_per_block = sets * shape->teams;
  args->rounds = sets * args->span;
  args->prefetch = choose_prefetch (self, args);
  args->window = tables[SPEC_TABLE_WINDOW].on_gpu;
  args->middle_twiddles = tables[SPEC_TABLE_MIDDLE_TWIDDLES].on_gpu;
  args->last_twiddles = tables[SPEC_TABLE_LAST_TWIDDLES].on_gpu;
  args->split_twiddles = tables[SPEC_TABLE_SPLIT_TWIDDLES].on_gpu;
  args->bins = spec_bins (plan);
  args->planned = self->planned;
  args->planned.point_bytes = args->source.sample_stride * (args->source.is_iq ? 1 : 2);
  args->butterflies = tables[SPEC_TABLE_BUTTERFLIES].on_gpu;
  args->column_pairs = tables[SPEC_TABLE_COLUMN_PAIRS].on_gpu;
  args->filterbank = self->filterbank;
  args->filterbank.pieces = tables[SPEC_TABLE_FILTERS].on_gpu;
  args->filterbank.weights = tables[SPEC_TABLE_WEIGHTS].on_gpu;
  args->values = self->values;
  args->values_reciprocal = spec_reciprocal (self->values);
  args->is_prepared = !spec_source_is_plain (&args->source, plan);
  args->reads_sample_before =
      args->source.stream_preemphasis != 0 && args->source.window_offset == 0;
  args->maximum = self->averages && plan->average->average.takes_maximum;
  describe_rows (self, args, segments);

  return spec_cuda->launch (&(SpecLaunch){.kernel = self->kernel,
                                .function = self->function,
                                .blocks = spec_divide_up (most_items, args->items_per_block),
                                .segments = segments,
                                .threads = shape->threads,
                                .shared_bytes = shape->shared_bytes,
                                .args = args},
      stream);
}

/* Runs `count` segments, which share a launch, to their end. */
static SpecStatus
enqueue_segments (Fused *self, const SpecGpuJob *job, const SpecGpuSegment *segments, guint count)
{
  /* A direct load also reads the samples beside a short window. */
  const SpecSource *source = &job->source;
  const guint behind = self->shape.size - source->window_offset - source->window_size;
  SpecFusedArgs args = {.source = *source,
      .span = choose_span (self, job, segments, count),
      .is_ragged = source->signals.ends || (source->signals.groups && self->averages),
      .frames_before = spec_divide_up (source->window_offset, source->hop),
      .frames_behind = spec_divide_up (behind, source->hop)};
  SpecProgress progress[SPEC_MAX_SEGMENTS];
  gsize scratch_offset = 0;
  for (guint i = 0; i < count; i++) {
    progress[i] = (SpecProgress){&self->parent, job, &segments[i], .next = self->first_unfused,
        .scratch_offset = scratch_offset, .span = args.span};
    args.segments[i] = describe_segment (self, &args, &segments[i]);
    args.segments[i].output = spec_stages_advance (&progress[i], self->values, &args.log);
    scratch_offset += args.segments[i].parts.count * count_part_floats (self);
  }

  SpecStatus status = launch (self, &args, count, job->stream);
  for (guint i = 0; i < count && status == SPEC_STATUS_OK; i++)
    status = spec_stages_finish (&progress[i]);
  return status;
}

/* A launch averages parts of one length, and either completes the average or does not. Only a
 * segment that is shorter than a group can differ from the others in that. A group of one frame is
 * complete even if the kernel does not average. */
static gboolean
can_share_launch (const Fused *self, const SpecGpuSegment *a, const SpecGpuSegment *b)
{
  const guint longest_completed = self->averages ? SPEC_PART_FRAMES : 1;
  return a->group == b->group || MIN (a->group, b->group) > longest_completed;
}

static SpecStatus
enqueue (SpecGpuBackend *backend, const SpecGpuJob *job)
{
  Fused *self = (Fused *) backend;
  SpecStatus status = SPEC_STATUS_OK;
  for (guint first = 0, end = 0; first < job->segment_count && status == SPEC_STATUS_OK;
       first = end) {
    while (end < job->segment_count &&
        can_share_launch (self, &job->segments[first], &job->segments[end]))
      end++;
    status = enqueue_segments (self, job, &job->segments[first], end - first);
  }
  return status;
}

static const SpecGpuMethod method = {
    .instance_size = sizeof (Fused),
    .converts_in_registers = TRUE,
    .prepare = prepare,
    .add_scratch = add_scratch,
    .enqueue = enqueue,
};

static gboolean
has_fused_kernel (const SpecSettings *settings)
{
  return find_kernel (settings, SPEC_FOR_ANY) != 0;
}

/* Where a card cannot launch a fused kernel, cuFFT is quicker than a chirp. */
static gboolean
suits_chirp (const SpecSettings *settings)
{
  return !has_fused_kernel (settings) && spec_chirp_takes (settings);
}

static gboolean
suits_mixed_radix (const SpecSettings *settings)
{
  return !has_fused_kernel (settings) && spec_mixed_radix_takes (settings);
}

/* The quickest comes first. One whose kernel the card cannot launch gives way to the next. */
static const struct {
  const SpecGpuMethod *method;
  gboolean (*takes) (const SpecSettings *settings);
} methods[] = {
    {&method, has_fused_kernel},
    {&spec_mixed_radix_method, suits_mixed_radix},
    {&spec_four_step_method, spec_four_step_takes},
    {&spec_chirp_method, suits_chirp},
};

static gboolean
check_size (const SpecSettings *settings, GError **error)
{
  for (guint i = 0; i < G_N_ELEMENTS (methods); i++)
    if (methods[i].takes (settings))
      return TRUE;
  return spec_fail (error, SPEC_ERROR_UNSUPPORTED,
      "{fft-size}=%d has no fused kernel. Use a size with no prime factor above 7, or "
      "backend=cufft.",
      settings->fft_size);
}

static SpecBackend *
open_fused (const SpecPlan *plan, const SpecBackendConfig *config, GError **error)
{
  if (!check_size (&plan->settings, error))
    return NULL;
  g_autoptr (GError) refusal = NULL;
  for (guint i = 0; i < G_N_ELEMENTS (methods); i++) {
    if (!methods[i].takes (&plan->settings))
      continue;
    g_clear_error (&refusal);
    SpecBackend *backend =
        spec_gpu_backend_open (&spec_backend_fused, methods[i].method, plan, config, &refusal);
    if (backend)
      return backend;
    if (refusal->code != SPEC_ERROR_UNSUPPORTED)
      break;
  }
  g_propagate_error (error, g_steal_pointer (&refusal));
  return NULL;
}

const SpecBackendClass spec_backend_fused = {
    .name = "fused",
    .on_gpu = TRUE,
    .check = check_size,
    .open = open_fused,
    .close = spec_gpu_backend_close,
};
