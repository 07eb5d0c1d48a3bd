/* The method for any size whose convolution fits a block. See kernels/chirp.cuh. */
#include <math.h>

#include "cuda/transforms.h"

#define WARP 32

/* The longest line that any card holds, with its gaps. */
#define MOST_LENGTH 27216

/* More points a thread would leave too little of the shared memory to the L1 cache. */
#define THREAD_POINTS 48

/* In instructions: what each thread costs; each point that it reads and each output that it stores,
 * in whole batches; a run of outputs in memory; and a halving of the FFT's length, for a point. */
#define THREAD_COST 500
#define READ_COST 20
#define STORE_COST 30
#define RUN_COST 24.0
#define HALVING_COST 2.4

/* A packed frame needs each output's mirror image too. */
static guint
count_least_length (const SpecSettings *settings)
{
  const guint points = spec_transform_points (settings);
  const gboolean packed = points < (guint) settings->fft_size;
  return points - 1 + (packed ? points : spec_transform_outputs (settings));
}

gboolean
spec_chirp_takes (const SpecSettings *settings)
{
  return count_least_length (settings) <= MOST_LENGTH;
}

/* For a frame. Threads that idle in a busy warp cost in full, and those of idle warps less. So does
 * a multiprocessor that holds few blocks. */
static gdouble
estimate_cost (const SpecLines *lines, const SpecTransformArgs *args)
{
  const guint threads = lines->threads, team = threads / lines->count;
  const guint reads = spec_round_up (spec_divide_up (args->points, team), 8);
  const guint stores = spec_round_up (spec_divide_up (args->outputs, team), 4) << args->packed;
  gdouble cost =
      threads * (THREAD_COST + reads * READ_COST + stores * (STORE_COST + RUN_COST / team));
  for (guint i = 0; i <= lines->pass_count; i++) {
    const guint radix = i < lines->pass_count ? lines->passes[i].radix : SPEC_CHIRP_RADIX;
    const guint tasks = lines->count * lines->length / radix;
    cost += 2 * (0.6 * spec_round_up (tasks, WARP) + 0.4 * spec_round_up (tasks, threads)) *
        (SPEC_BUTTERFLY_COST + radix * (SPEC_POINT_COST + HALVING_COST * log2 (radix)));
  }
  return cost / lines->count * (1 + 0.2 * threads / SPEC_CHIRP_THREADS);
}

/* A block's threads are a power of two, so that whole blocks fill a multiprocessor. */
static SpecLines
choose_lines (guint least_length, const SpecTransformArgs *args)
{
  const guint first = spec_round_up (least_length, SPEC_CHIRP_RADIX);
  SpecLines best = {0};
  gdouble least_cost = INFINITY;
  for (guint length = first; length <= MIN (first + first / 4, MOST_LENGTH);
       length += SPEC_CHIRP_RADIX) {
    SpecLines trial = {.length = length, .pitch = length + length / SPEC_CHIRP_RADIX};
    if (!isfinite (spec_lines_choose_passes (&trial, SPEC_CHIRP_RADIX)))
      continue;
    for (trial.threads = WARP; trial.threads <= SPEC_CHIRP_THREADS; trial.threads *= 2) {
      /* Only a line that fills a block by itself may be too long for some card. */
      const guint points = MIN (trial.threads * THREAD_POINTS, SPEC_LEAST_SHARED_BYTES / 9);
      const gboolean fits =
          length <= trial.threads * THREAD_POINTS || trial.threads == SPEC_CHIRP_THREADS;
      for (trial.count = 1; fits && trial.count <= CLAMP (points / length, 1, trial.threads);
           trial.count++) {
        const gdouble cost = estimate_cost (&trial, args);
        if (cost < least_cost) {
          least_cost = cost;
          best = trial;
        }
      }
    }
  }
  g_assert (best.length > 0);
  return best;
}

static void
transform (SpecTransformer *self, SpecProgress *progress, SpecTransformArgs *args)
{
  const SpecGpuTable *tables = self->parent.tables;
  args->twiddles = tables[SPEC_TABLE_MIDDLE_TWIDDLES].on_gpu;
  args->chirp.chirp = tables[SPEC_TABLE_CHIRP].on_gpu;
  /* Where a point has one real sample, its two weights in the window hold the chirp already. */
  args->frame.chirp = args->packed || args->frame.source.is_iq ? args->chirp.chirp : NULL;
  args->chirp.filter = tables[SPEC_TABLE_CHIRP_FILTER].on_gpu;
  /* Among many padded frames, most warps would go both ways. */
  const SpecSamples *samples = &args->frame.samples;
  const guint padded = samples->first_inner_frame + args->frame.frames - samples->end_inner_frame;
  if (args->lines.count > 1 && padded > args->frame.frames / 8)
    args->frame.is_direct = FALSE;
  spec_lines_launch (
      progress, SPEC_KERNEL_CHIRP, spec_divide_up (args->items, args->lines.count), args);
}

static gboolean
prepare (SpecGpuBackend *backend, const SpecBackendConfig *config, GError **error)
{
  SpecTransformer *self = (SpecTransformer *) backend;
  SpecTransformArgs *args = &self->args;
  SpecLines *lines = &args->lines;
  if (!spec_transformer_prepare (self, error))
    return FALSE;
  *lines = choose_lines (count_least_length (&backend->plan->settings), args);
  if (!spec_lines_load (self, SPEC_KERNEL_CHIRP, lines, error))
    return FALSE;

  args->chirp.team = lines->threads / lines->count;
  args->chirp.team_reciprocal = spec_reciprocal (args->chirp.team);
  args->chirp.filter_reciprocal = spec_reciprocal (lines->length / SPEC_CHIRP_RADIX);
  self->transform = transform;
  g_autofree char *name = g_strdup_printf ("chirp-%u", lines->length);
  backend->parent.variant = g_intern_string (name);

  spec_tables_for_frames (backend->plan, args->outputs, backend->tables);
  spec_tables_for_passes (lines, 1, &backend->tables[SPEC_TABLE_MIDDLE_TWIDDLES]);
  spec_tables_for_chirp (args, backend->source.is_iq, backend->tables);
  return TRUE;
}

static void
add_scratch (SpecGpuBackend *backend, SpecArena *arena, guint frames)
{
  spec_transformer_add_scratch ((SpecTransformer *) backend, arena, frames, 0);
}

const SpecGpuMethod spec_chirp_method = {
    .instance_size = sizeof (SpecTransformer),
    .prepare = prepare,
    .add_scratch = add_scratch,
    .enqueue = spec_transformer_enqueue,
};
