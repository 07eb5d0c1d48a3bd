/* The method for any size whose convolution fits a block. See kernels/chirp.cuh. */
#include <math.h>

#include "cuda/transforms.h"

#define WARP 32

/* The longest line that any card holds, with its gaps. */
#define MOST_LENGTH 27216

/* A block takes as many frames as fit this, or one. */
#define BLOCK_POINTS 4608
#define THREAD_POINTS 32
#define LEAST_TEAM 4

/* The instructions for a point of a line, beside those of its passes. */
#define LINE_COST 70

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

static SpecLines
choose_lines (guint least_length)
{
  const guint first = spec_round_up (least_length, SPEC_CHIRP_RADIX);
  SpecLines best = {0};
  gdouble least_cost = INFINITY;
  for (guint length = first; length <= MIN (first + first / 4, MOST_LENGTH);
       length += SPEC_CHIRP_RADIX) {
    SpecLines trial = {.length = length, .pitch = length + length / SPEC_CHIRP_RADIX};
    const gdouble cost =
        length * (LINE_COST + 2 * spec_lines_choose_passes (&trial, SPEC_CHIRP_RADIX));
    if (cost < least_cost) {
      least_cost = cost;
      best = trial;
    }
  }
  g_assert (best.length > 0);
  const guint team = MAX (best.length / THREAD_POINTS, LEAST_TEAM);
  best.count = MAX (BLOCK_POINTS / THREAD_POINTS / team, 1);
  best.threads = MIN (spec_round_up (best.count * team, WARP), SPEC_CHIRP_THREADS);
  return best;
}

static void
transform (SpecTransformer *self, SpecProgress *progress, SpecTransformArgs *args)
{
  const SpecGpuTable *tables = self->parent.tables;
  args->twiddles = tables[SPEC_TABLE_MIDDLE_TWIDDLES].on_gpu;
  args->chirp.chirp = tables[SPEC_TABLE_CHIRP].on_gpu;
  args->chirp.filter = tables[SPEC_TABLE_CHIRP_FILTER].on_gpu;
  spec_lines_launch (
      progress, SPEC_KERNEL_CHIRP, spec_divide_up (args->end_item, args->lines.count), args);
}

static gboolean
prepare (SpecGpuBackend *backend, const SpecBackendConfig *config, GError **error)
{
  SpecTransformer *self = (SpecTransformer *) backend;
  SpecTransformArgs *args = &self->args;
  SpecLines *lines = &args->lines;
  *lines = choose_lines (count_least_length (&backend->plan->settings));
  if (!spec_lines_load (self, SPEC_KERNEL_CHIRP, lines, error) ||
      !spec_transformer_prepare (self, error))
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
