/* The steps from spectra back to samples, on the CPU. Their loops are written so that the compiler
 * vectorises them. */
#include "engine/base/workers.h"
#include "engine/cpu/cpu.h"
#include "engine/cpu/float-mode.h"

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

VECTORISED static void
take_band_gradients (const SpecStep *step, guint row, gsize first, gsize count)
{
  const SpecBandGradients self = step->bands;
  const gsize width = self.coefficients ? self.coefficients : step->columns;
  const float *given = self.gradients + row / self.signal_rows * self.gradient_stride +
      row % self.signal_rows * width;
  float sums[MOST_COLUMNS];
  if (self.coefficients)
    memset (sums, 0, count * sizeof *sums);
  for (gsize k = 0; k < self.coefficients; k++)
    for (gsize i = 0; i < count; i++)
      sums[i] += given[k] * self.dct[k * step->columns + first + i];

  const float *gradients = self.coefficients ? sums : given + first;
  float *bands = self.bands + (gsize) row * step->columns + first;
  for (gsize i = 0; i < count; i++)
    bands[i] = spec_log_gradient (self.log, bands[i], gradients[i]);
}

FLAT void
find_factors_as (SpecSpectra spectra, gboolean takes_log, const float *restrict powers,
    const float *restrict gradients, gsize count, float *restrict factors)
{
  spectra.log.enabled = takes_log;
  if (spectra.is_magnitude) {
    for (gsize i = 0; i < count; i++)
      factors[i] = spec_magnitude_gradient (&spectra, powers[i], gradients[i]);
  } else {
    for (gsize i = 0; i < count; i++)
      factors[i] = spec_power_gradient (&spectra, powers[i], gradients[i]);
  }
}

/* What `count` bins of a row are multiplied by, from the kept one number `first` on. `edges` says
 * whether the first and the last of them is an edge. */
FLAT void
find_factors (const SpecSpectra *spectra, const float *bins, const float *given, gsize first,
    gsize count, const gboolean edges[2], float *factors)
{
  float powers[MOST_COLUMNS], sums[MOST_COLUMNS];
  for (gsize i = 0; i < count; i++)
    powers[i] = bins[2 * i] * bins[2 * i] + bins[2 * i + 1] * bins[2 * i + 1];
  for (gsize side = 0; side < 2; side++)
    powers[side * (count - 1)] *= edges[side] ? spectra->edge_share : 1;

  for (gsize term = 0; term < spectra->terms; term++) {
    const float *weights = spectra->weights + term * spectra->count + first;
    const gint32 *bands = (const gint32 *) spectra->first_bands + first;
    for (gsize i = 0; i < count; i++)
      sums[i] = (term ? sums[i] : 0) + weights[i] * (given + term)[bands[i]];
  }
  const float *gradients = spectra->terms ? sums : given + first;
  if (spectra->log.enabled)
    find_factors_as (*spectra, TRUE, powers, gradients, count, factors);
  else
    find_factors_as (*spectra, FALSE, powers, gradients, count, factors);
}

FLAT void
fold_bins (const float *restrict bins, const float *restrict factors, gssize count,
    float *restrict rising, float *restrict falling)
{
  for (gssize i = 0; i < count; i++) {
    const float factor = factors ? factors[i] : 1;
    rising[i] = (bins[2 * i] - bins[2 * i + 1]) * factor;
    falling[-i] = (bins[2 * i] + bins[2 * i + 1]) * factor;
  }
}

VECTORISED static void
fold (const SpecStep *step, guint row, gsize first, gsize count)
{
  const SpecOverlap *batch = &step->batch;
  const SpecSpectra *spectra = &batch->spectra;
  const gsize size = batch->windows.size, signal_rows = (gsize) batch->frames * batch->channels;
  const gsize signal = row / signal_rows, within = row % signal_rows;
  float *folded = batch->folded + row * size;

  const gsize end = first + count;
  const gsize low = CLAMP (spectra->first, first, end);
  const gsize high = CLAMP (spectra->first + spectra->count, first, end);
  for (gsize k = first; k < low; k++)
    folded[k] = folded[k ? size - k : 0] = 0;
  for (gsize k = high; k < end; k++)
    folded[k] = folded[size - k] = 0;
  if (low == high)
    return;

  count = high - low;
  const float *bins = spectra->bins + signal * spectra->stride +
      2 * (within * spectra->count + low - spectra->first);
  const gboolean edges[2] = {low == 0, 2 * (high - 1) == size};
  float factors[MOST_COLUMNS];
  if (spectra->gradients)
    find_factors (spectra, bins,
        spectra->gradients + signal * spectra->gradient_stride + within * spectra->gradient_count,
        low - spectra->first, count, edges, factors);
  for (gsize side = 0; side < 2; side++) {
    const gsize i = side * (count - 1);
    if (edges[side])
      folded[low + i] = bins[2 * i] * spectra->edge_gain * (spectra->gradients ? factors[i] : 1);
  }

  const gsize skipped = edges[0], k = low + skipped;
  const gssize inner = (gssize) (count - skipped - edges[1]);
  if (spectra->gradients)
    fold_bins (bins + 2 * skipped, factors + skipped, inner, folded + k, folded + size - k);
  else
    fold_bins (bins + 2 * skipped, NULL, inner, folded + k, folded + size - k);
}

static void
find_mean (const SpecStep *step, guint row, gsize first, gsize count)
{
  gdouble sum = 0;
  for (guint n = 0; n < step->batch.windows.window_size; n++)
    sum += spec_overlap_weigh (&step->batch, row, n);
  step->batch.means[row] = spec_overlap_mean (&step->batch, (float) sum);
}

/* Adds a row's samples under its window, from `first` to before `end`, to `sums`. */
FLAT void
add_frame (const SpecOverlap *batch, gsize row, gssize first, gssize end, float *restrict sums)
{
  if (batch->means || batch->frame_preemphasis != 0) {
    for (gssize n = first; n < end; n++)
      sums[n - first] += spec_overlap_read (batch, row, n);
    return;
  }
  const SpecWindows *windows = &batch->windows;
  const gssize size = windows->size, offset = windows->window_offset;
  const float *window = windows->window, *bins = batch->transformed + 2 * row * (size / 2 + 1);
  const gssize middle = CLAMP (size / 2 + 1 - offset, first, end);
  for (gssize n = first; n < middle; n++)
    sums[n - first] += window[n] * (bins[2 * (offset + n)] - bins[2 * (offset + n) + 1]);

  /* Compilers vectorise a backward walk over single floats, but not over pairs. */
  float mirrored[MOST_COLUMNS];
  const float *lowest = bins + 2 * (size - offset - (end - 1));
  for (gssize i = 0; i < end - middle; i++)
    mirrored[i] = lowest[2 * i] + lowest[2 * i + 1];
  for (gssize n = middle; n < end; n++)
    sums[n - first] += window[n] * mirrored[end - 1 - n];
}

FLAT void
divide_by_envelope (const SpecWindows *windows, gint32 start, gint32 count, float *restrict sums)
{
  for (gint32 done = 0; done < count;) {
    const gint32 position = start + done, phase = MAX (position, 0) % (gint32) windows->hop;
    const gint32 taken = MIN (count - done, (gint32) windows->hop - phase);
    if (position >= 0 && spec_envelope_is_steady (windows, position, taken)) {
      for (gssize i = 0; i < taken; i++)
        sums[done + i] *= windows->envelope.gains[phase + i];
    } else {
      for (gint32 i = 0; i < taken; i++)
        sums[done + i] *= spec_envelope_gain (windows, position + i);
    }
    done += taken;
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

VECTORISED static void
overlap_add (const SpecStep *step, guint line, gsize first, gsize count)
{
  const SpecOverlap *batch = &step->batch;
  const gsize channels = batch->channels, signal = line / channels, channel = line % channels;
  float *output = spec_overlap_find_output (batch, signal, channel) + first * channels;
  const gssize start = batch->first_position + (gssize) first, end = start + (gssize) count;

  float sums[MOST_COLUMNS];
  const gssize carried = CLAMP (batch->carried_end, start, end) - start;
  copy_samples (sums, 1, output, channels, carried);
  memset (sums + carried, 0, (count - carried) * sizeof *sums);

  const gssize frames = spec_overlap_count_frames (batch, signal), hop = batch->windows.hop;
  for (gssize frame = spec_overlap_find_frame (batch, (gint32) start);
       frame < frames && frame * hop < end; frame++) {
    const gssize from = MAX (start - frame * hop, 0);
    add_frame (batch, (signal * batch->frames + frame) * channels + channel, from,
        MIN (end - frame * hop, (gssize) batch->windows.window_size),
        sums + (frame * hop + from - start));
  }
  if (batch->windows.envelope.gains)
    divide_by_envelope (&batch->windows, (gint32) start,
        (gint32) (CLAMP (batch->final_end, start, end) - start), sums);
  copy_samples (output, channels, sums, 1, (gssize) count);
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

static void
spread (const SpecStep *step, guint line, gsize first, gsize count)
{
  const guint channels = step->spread.channels;
  for (gsize column = first; column < first + count; column++)
    spec_spread (&step->spread, line / channels, line % channels, column, step->columns);
}

static void
halve_edges (const SpecStep *step, guint row, gsize first, gsize count)
{
  spec_halve_edges (&step->edges, row);
}

/* Each takes `count` columns of one row. */
static void (*const step_funcs[]) (const SpecStep *step, guint row, gsize first, gsize count) = {
    [SPEC_STEP_BANDS] = take_band_gradients,
    [SPEC_STEP_FOLD] = fold,
    [SPEC_STEP_MEANS] = find_mean,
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
  if (step->kind == SPEC_STEP_MEANS)
    values = step->batch.windows.window_size;
  else if (step->kind == SPEC_STEP_OVERLAP_ADD)
    values *= spec_divide_up (step->batch.windows.window_size, step->batch.windows.hop);
  work.task_pieces = spec_divide_up (TASK_VALUES, values);
  const guint tasks = spec_divide_up (step->rows * work.row_pieces, work.task_pieces);
  spec_workers_run (run_task, &work, tasks, CLAMP (tasks / MIN_TASKS_A_THREAD, 1, threads));
}
