/* The steps from spectra back to samples, on the CPU. Their loops are written so that the compiler
 * vectorises them. */
#include "engine/base/workers.h"
#include "engine/cpu/float-mode.h"
#include "engine/cpu/state.h"

/* A step takes a row's columns so many at a time, on the stack. */
#define MOST_COLUMNS 2048

/* A task has about this many values, and a thread is woken only for several. */
#define TASK_VALUES 32768
#define MIN_TASKS_A_THREAD 2

/* Wider vectors give the same bits, since no multiply-add is fused here. */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define VECTORISED __attribute__ ((target_clones ("avx2", "default")))
#else
#define VECTORISED
#endif

#define FLAT static inline __attribute__ ((always_inline))

/* The gains of spec_envelope_gain () where frames are missing, for positions within one hop. */
FLAT void
find_edge_gains (
    const SpecWindows *windows, gint32 position, gint32 phase, gint32 count, float *restrict gains)
{
  const SpecEnvelope envelope = windows->envelope;
  const gint32 window_size = (gint32) windows->window_size;
  memset (gains, 0, count * sizeof *gains);
  for (gint32 n = phase; n < window_size; n += (gint32) windows->hop) {
    if (position - n < envelope.first_start || position - n >= envelope.end_start)
      continue;
    const float *weights = windows->window + n;
    for (gssize i = 0; i < MIN (count, window_size - n); i++)
      gains[i] += weights[i] * weights[i];
  }
  for (gssize i = 0; i < count; i++)
    gains[i] = gains[i] < envelope.least ? 0 : envelope.factor / gains[i];
}

/* `count` is at most MOST_COLUMNS, and `samples` may be `sums`. */
FLAT void
divide_by_envelope (
    const SpecWindows *windows, gint32 start, gint32 count, const float *sums, float *samples)
{
  const gint32 hop = (gint32) windows->hop, end = start + count;
  const gint32 steady_start = windows->envelope.first_start + (gint32) windows->window_size - hop;
  gint32 position = start;
  for (; position < MIN (end, 0); position++)
    *samples++ = *sums++ * 0;

  float edge_gains[MOST_COLUMNS];
  for (gint32 phase = position % hop; position < end;) {
    gint32 taken = MIN (end - position, hop - phase);
    if (position < steady_start)
      taken = MIN (taken, steady_start - position);
    const float *gains = windows->envelope.gains + phase;
    if (!spec_envelope_is_steady (windows, position, taken)) {
      find_edge_gains (windows, position, phase, taken, edge_gains);
      gains = edge_gains;
    }
    for (gssize i = 0; i < taken; i++)
      samples[i] = sums[i] * gains[i];
    samples += taken;
    sums += taken;
    position += taken;
    phase = phase + taken < hop ? phase + taken : 0;
  }
}

FLAT void
copy_samples (float *to, gsize to_step, const float *from, gsize from_step, gssize count)
{
  if (to_step == 1 && from_step == 1) {
    memcpy (to, from, count * sizeof *to);
    return;
  }
  for (gssize i = 0; i < count; i++)
    to[i * to_step] = from[i * from_step];
}

/* Starts the sums at a line's positions from `start` to before `end`. */
FLAT void
start_sums (const SpecOverlap *batch, const float *line, gssize start, gssize end, float *sums)
{
  const gssize carried = CLAMP (batch->carried_end, start, end) - start;
  if (carried > 0)
    copy_samples (sums, 1, line + (start - batch->first_position) * batch->channels,
        batch->channels, carried);
  memset (sums + carried, 0, (end - start - carried) * sizeof *sums);
}

/* Divides them where they are final, and writes them to the line. */
FLAT void
finish_sums (const SpecOverlap *batch, float *line, gssize start, gssize end, float *sums)
{
  const gsize channels = batch->channels;
  float *output = line + (start - batch->first_position) * channels;
  const gssize divided =
      batch->windows.envelope.gains ? CLAMP (batch->final_end, start, end) - start : 0;
  if (divided > 0)
    divide_by_envelope (
        &batch->windows, (gint32) start, (gint32) divided, sums, channels == 1 ? output : sums);
  const gssize written = channels == 1 ? divided : 0;
  copy_samples (output + written, channels, sums + written, 1, end - start - written);
}

/* The first frame whose window reaches a position or lies after it. */
FLAT gssize
find_first_frame (const SpecWindows *windows, gssize position)
{
  return MAX (position - (gssize) windows->window_size + (gssize) windows->hop, 0) / windows->hop;
}

VECTORISED static void
overlap_add (const SpecStep *step, guint line, gsize first, gsize count)
{
  const SpecOverlap *batch = &step->batch;
  const gsize channels = batch->channels, signal = line / channels, channel = line % channels;
  float *output = spec_overlap_find_output (batch, signal, channel);
  const gssize start = batch->first_position + (gssize) first, end = start + (gssize) count;
  float sums[MOST_COLUMNS];
  start_sums (batch, output, start, end, sums);

  const gssize frames = spec_overlap_count_frames (batch, signal), hop = batch->windows.hop;
  const gssize window_size = batch->windows.window_size, pitch = spec_cpu_frame_pitch (window_size);
  for (gssize frame = find_first_frame (&batch->windows, start);
       frame < frames && frame * hop < end; frame++) {
    const gssize from = MAX (start - frame * hop, 0);
    const gssize to = MIN (end - frame * hop, window_size);
    const gsize row = (signal * batch->frames + frame) * channels + channel;
    const float *restrict samples = batch->folded + row * pitch;
    for (gssize n = from; n < to; n++)
      sums[frame * hop - start + n] += samples[n];
  }
  finish_sums (batch, output, start, end, sums);
}

/* The positions whose gradient is simply the padded one, since they have no other image. */
static SpecFrameRange
find_plain_positions (const SpecGather *self, guint signal)
{
  const SpecExtent run = self->extents ? self->extents[signal] : self->extent;
  const gint64 samples = run.samples - self->first_sample, length = run.length - self->first_sample;
  const SpecFrameRange plain = {1 - self->first_position,
      self->stream_preemphasis != 0
          ? 0
          : MIN (MIN (samples, self->end_position), 2 * length - 1 - self->end_position)};
  return plain;
}

static void
gather (const SpecStep *step, guint line, gsize first, gsize count)
{
  const SpecGather *self = &step->gather;
  const guint signal = line / self->channels, channel = line % self->channels;
  const SpecFrameRange plain = find_plain_positions (self, signal);
  const gint64 start = (gint64) first, end = start + (gint64) count;
  const gint64 low = CLAMP (plain.first, start, end), high = CLAMP (plain.end, low, end);
  for (gint64 position = start; position < low; position++)
    spec_gather (self, signal, channel, position);
  if (low < high)
    copy_samples (spec_gather_find_output (self, signal, channel, low), self->sample_stride,
        spec_gather_find_padded (self, signal, channel, low), self->padded_channels, high - low);
  for (gint64 position = high; position < end; position++)
    spec_gather (self, signal, channel, position);
}

VECTORISED static void
spread (const SpecStep *step, guint line, gsize first, gsize count)
{
  const SpecSpread *self = &step->spread;
  const gsize channels = self->channels, signal = line / channels, channel = line % channels;
  const gint64 start = self->first_sample + (gint64) first;
  const gint64 low = CLAMP (-start, 0, (gint64) count);
  const gint64 high = CLAMP (self->length - start, low, (gint64) count);
  float gradients[MOST_COLUMNS];
  memset (gradients, 0, count * sizeof *gradients);
  if (low < high)
    copy_samples (gradients + low, 1,
        self->samples + signal * self->stride + (start + low) * channels + channel, channels,
        high - low);
  for (gsize i = 0; i < count; i++)
    gradients[i] *= 2;
  divide_by_envelope (&self->windows, (gint32) (first - self->windows.window_offset),
      (gint32) count, gradients, gradients);
  copy_samples (self->padded + (signal * step->columns + first) * channels + channel, channels,
      gradients, 1, (gssize) count);
}

static void
halve_edges (const SpecStep *step, guint row, gsize first, gsize count)
{
  spec_halve_edges (&step->edges, row);
}

/* Each takes `count` columns of one row. */
static void (*const step_funcs[]) (const SpecStep *step, guint row, gsize first, gsize count) = {
    [SPEC_STEP_OVERLAP_ADD] = overlap_add,
    [SPEC_STEP_GATHER] = gather,
    [SPEC_STEP_SPREAD] = spread,
    [SPEC_STEP_HALVE_EDGES] = halve_edges,
};

/* Rows are cut into pieces of equal width, and a task takes some neighbouring pieces. */
typedef struct {
  const SpecStep *step;
  gsize row_pieces;
  gsize width;
  gsize task_pieces;
} Work;

static void
run_task (gpointer data, guint task, guint worker)
{
  const Work *work = data;
  const SpecStep *step = work->step;
  const guint64 mode = spec_flush_denormals ();
  const gsize end = MIN ((task + 1) * work->task_pieces, step->rows * work->row_pieces);
  for (gsize piece = task * work->task_pieces; piece < end; piece++) {
    const gsize first = piece % work->row_pieces * work->width;
    if (first < step->columns)
      step_funcs[step->kind](
          step, piece / work->row_pieces, first, MIN (work->width, step->columns - first));
  }
  spec_set_float_mode (mode);
}

void
spec_cpu_run_step (const SpecStep *step, guint threads)
{
  Work work = {step, .row_pieces = spec_divide_up (step->columns, MOST_COLUMNS)};
  work.width = spec_divide_up (step->columns, work.row_pieces);
  gsize values = work.width;
  if (step->kind == SPEC_STEP_OVERLAP_ADD)
    values *= spec_divide_up (step->batch.windows.window_size, step->batch.windows.hop);
  work.task_pieces = spec_divide_up (TASK_VALUES, values);
  const guint tasks = spec_divide_up (step->rows * work.row_pieces, work.task_pieces);
  spec_workers_run (run_task, &work, tasks, CLAMP (tasks / MIN_TASKS_A_THREAD, 1, threads));
}

/* A task takes some neighbouring tiles. */
typedef struct {
  const SpecCpuBackend *cpu;
  const SpecOverlap *batch;
  const SpecStage *filterbank;
  float *bands;
  gsize rows;
  gsize task_rows;
} Frames;

static SpecSynthesisTile
describe_tile (const Frames *self, gsize first_row, guint worker)
{
  const SpecOverlap *batch = self->batch;
  const SpecSpectra *spectra = &batch->spectra;
  const SpecScratch *scratch = &self->cpu->scratch[worker];
  const gsize signal_rows = (gsize) batch->frames * batch->channels;
  const gsize lanes = self->cpu->kernels[0]->lanes, row_floats = (gsize) 2 * spectra->count;
  SpecSynthesisTile tile = {
      batch, self->filterbank, .points = scratch->points, .bins = scratch->bins};
  if (self->filterbank)
    tile.bands =
        self->bands + first_row * (self->filterbank->output.bins + spectra->gradient_count);

  gsize row = first_row, signal = row / signal_rows, within = row % signal_rows;
  for (guint lane = 0; lane < lanes; lane++) {
    tile.spectra[lane] = spectra->bins + signal * spectra->stride + within * row_floats;
    if (spectra->gradients)
      tile.gradients[lane] =
          spectra->gradients + signal * spectra->gradient_stride + within * spectra->gradient_count;
    tile.frames[lane] = batch->folded + row * spec_cpu_frame_pitch (batch->windows.window_size);
    if (row + 1 == self->rows)
      continue;
    row++;
    within = within + 1 < signal_rows ? within + 1 : 0;
    signal += within == 0;
  }

  /* The caller's spectra are not in the cache yet, so the next tile's are fetched meanwhile. */
  const guint8 *next = (const guint8 *) (tile.spectra[lanes - 1] + row_floats);
  if (!spectra->gradients)
    tile.prefetch.input = (SpecByteRange){next, next + lanes * row_floats * sizeof (float)};
  return tile;
}

static void
synthesise_frames (gpointer data, guint task, guint worker)
{
  const Frames *self = data;
  const guint lanes = self->cpu->kernels[0]->lanes;
  const guint64 mode = spec_flush_denormals ();
  const gsize end = MIN ((task + 1) * self->task_rows, self->rows);
  for (gsize row = task * self->task_rows; row < end; row += lanes) {
    const SpecSynthesisTile tile = describe_tile (self, row, worker);
    spec_cpu_choose_kernel (self->cpu, MIN (end - row, lanes))
        ->synthesise (&self->cpu->transform, &tile);
  }
  spec_set_float_mode (mode);
}

void
spec_cpu_synthesise_frames (const SpecBackend *backend, const SpecOverlap *batch, guint rows,
    const SpecStage *filterbank, float *bands)
{
  const SpecCpuBackend *cpu = (const SpecCpuBackend *) backend;
  const gsize lanes = cpu->kernels[0]->lanes;
  Frames frames = {cpu, batch, filterbank, bands, rows,
      spec_divide_up (TASK_VALUES / 2, lanes * batch->windows.size) * lanes};
  const guint tasks = spec_divide_up (rows, frames.task_rows);
  spec_workers_run (
      synthesise_frames, &frames, tasks, CLAMP (tasks / MIN_TASKS_A_THREAD, 1, cpu->workers));
}

/* The lengthwise inverse. A task takes a piece of one line, with all the frames that reach it. So
 * pieces share some frames, and no sum depends on where they are cut. */

/* A piece has at least so many times the frames that it shares with the one before. */
#define LEAST_PIECE_OVERLAPS 8
#define INVERSE_TASKS_A_THREAD 8

typedef struct {
  const SpecCpuBackend *cpu;
  const SpecOverlap *batch;
  gsize line_pieces;
  gsize width;
} Inverse;

/* Positions that no frame of the batch reaches. */
static void
pass_positions (const SpecOverlap *batch, guint line, gssize start, gssize end)
{
  const SpecStep step = {.batch = *batch};
  for (; start < end; start += MOST_COLUMNS)
    overlap_add (&step, line, start - batch->first_position, MIN (end - start, MOST_COLUMNS));
}

/* The sums lie in the scratch's `bins`, which has room for a window in each lane. They start at the
 * next frame's window, and the first `kept` of them hold what earlier frames have added. */
VECTORISED static void
invert_piece (const Inverse *self, guint line, gssize start, gssize end, const SpecScratch *scratch)
{
  const SpecOverlap *batch = self->batch;
  const gsize channels = batch->channels, signal = line / channels, channel = line % channels;
  const gssize hop = batch->windows.hop, overlap = (gssize) batch->windows.window_size - hop;
  const gsize row_floats = (gsize) 2 * batch->spectra.count;
  const float *spectra =
      batch->spectra.bins + signal * batch->spectra.stride + channel * row_floats;
  float *output = spec_overlap_find_output (batch, signal, channel);
  SpecInverseTile tile = {&batch->windows, .pitch = channels * row_floats, .sums = scratch->bins,
      .work = scratch->work};

  const gssize frames = MIN ((gssize) batch->frames, (end + hop - 1) / hop);
  const gssize most = self->cpu->kernels[0]->lanes;
  gssize kept = 0;
  for (gssize frame = find_first_frame (&batch->windows, start); frame < frames;
       frame += tile.count) {
    tile.count = MIN (most, frames - frame);
    const gssize origin = frame * hop, next = origin + tile.count * hop, reach = next + overlap;
    const gssize fresh = CLAMP (origin + kept, start, end), last = MIN (reach, end);
    memset (tile.sums + kept, 0, (reach - origin - kept) * sizeof (float));
    if (fresh < MIN (last, batch->carried_end))
      start_sums (batch, output, fresh, last, tile.sums + (fresh - origin));

    tile.spectra = spectra + frame * tile.pitch;
    const guint8 *following = (const guint8 *) (tile.spectra + tile.count * tile.pitch);
    if (channels == 1)
      tile.prefetch.input =
          (SpecByteRange){following, following + tile.count * row_floats * sizeof (float)};
    self->cpu->widest_kernel->invert_lengthwise (&self->cpu->transform, &tile);

    const gssize done = frame + tile.count == frames ? last : next;
    for (gssize from = MAX (origin, start); from < done; from += MOST_COLUMNS)
      finish_sums (
          batch, output, from, MIN (from + MOST_COLUMNS, done), tile.sums + (from - origin));
    kept = overlap;
    memmove (tile.sums, tile.sums + (next - origin), kept * sizeof (float));
  }
}

static void
run_inverse_task (gpointer data, guint task, guint worker)
{
  const Inverse *self = data;
  const SpecOverlap *batch = self->batch;
  const guint line = task / self->line_pieces;
  const gsize first = MIN (task % self->line_pieces * self->width, batch->positions);
  const gssize start = batch->first_position + (gssize) first;
  const gssize end = start + (gssize) MIN (self->width, batch->positions - first);
  const gssize reach =
      (gssize) (batch->frames - 1) * batch->windows.hop + batch->windows.window_size;
  const gssize low = CLAMP (0, start, end), high = CLAMP (reach, low, end);

  const guint64 mode = spec_flush_denormals ();
  pass_positions (batch, line, start, low);
  if (low < high)
    invert_piece (self, line, low, high, &self->cpu->scratch[worker]);
  pass_positions (batch, line, high, end);
  spec_set_float_mode (mode);
}

void
spec_cpu_invert (const SpecBackend *backend, const SpecOverlap *batch, guint lines)
{
  const SpecCpuBackend *cpu = (const SpecCpuBackend *) backend;
  const SpecWindows *windows = &batch->windows;
  const guint threads =
      MIN (cpu->workers, spec_cpu_count_useful_threads (cpu, (guint64) lines * batch->frames));
  const gsize most_pieces =
      MAX (batch->positions / (LEAST_PIECE_OVERLAPS * (gsize) windows->window_size), 1);
  const gsize wanted_pieces =
      threads > 1 ? spec_divide_up ((gsize) INVERSE_TASKS_A_THREAD * threads, lines) : 1;
  Inverse inverse = {cpu, batch, .line_pieces = CLAMP (wanted_pieces, 1, most_pieces)};
  inverse.width = spec_divide_up (batch->positions, inverse.line_pieces);
  spec_workers_run (run_inverse_task, &inverse, lines * inverse.line_pieces, threads);
}
