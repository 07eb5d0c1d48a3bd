/* The method for any size whose convolution fits a block. See kernels/chirp.cuh. */
#include <math.h>

#include "cuda/transforms.h"

/* The longest line that any card holds, with its gaps. */
#define MOST_LENGTH 27216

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
choose_lines (guint least_length, const SpecTransformArgs *args)
{
  const guint first = spec_round_up (least_length, SPEC_CHIRP_RADIX);
  SpecLines best = {0};
  gdouble least_cost = INFINITY;
  for (guint length = first; length <= MIN (first + first / 4, MOST_LENGTH);
       length += SPEC_CHIRP_RADIX) {
    SpecLines trial = {.length = length, .pitch = length + length / SPEC_CHIRP_RADIX};
    if (!isfinite (spec_lines_choose_passes (&trial, spec_pass_radices, SPEC_CHIRP_RADIX)))
      continue;
    const gdouble cost = spec_lines_choose_block (&trial, args, TRUE);
    if (cost < least_cost) {
      least_cost = cost;
      best = trial;
    }
  }
  g_assert (best.length > 0);
  return best;
}

static void
transform (SpecTransformer *self, SpecProgress *progress, SpecTransformArgs *args)
{
  const SpecGpuTable *tables = self->parent.tables;
  args->chirp.chirp = tables[SPEC_TABLE_CHIRP].on_gpu;
  /* Where a point has one real sample, its two weights in the window hold the chirp already. */
  args->frame.chirp = args->packed || args->frame.source.is_iq ? args->chirp.chirp : NULL;
  args->chirp.filter = tables[SPEC_TABLE_CHIRP_FILTER].on_gpu;
  spec_lines_launch_frames (progress, SPEC_KERNEL_CHIRP, args);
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

  args->chirp.filter_reciprocal = spec_reciprocal (lines->length / SPEC_CHIRP_RADIX);
  self->transform = transform;
  g_autofree char *name = g_strdup_printf ("chirp-%u", lines->length);
  backend->parent.variant = g_intern_string (name);

  spec_tables_for_frames (backend->plan, args->outputs, backend->tables);
  spec_tables_for_passes (lines, 1, &backend->tables[SPEC_TABLE_MIDDLE_TWIDDLES]);
  spec_tables_for_chirp (args, backend->source.is_iq, backend->tables);
  return TRUE;
}

const SpecGpuMethod spec_chirp_method = {
    .instance_size = sizeof (SpecTransformer),
    .prepare = prepare,
    .add_scratch = spec_transformer_add_row_scratch,
    .enqueue = spec_transformer_enqueue,
};
