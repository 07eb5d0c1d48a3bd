/* The method for sizes with no prime factor above 31 that have no fused kernel, if a block holds a
 * frame. See kernels/mixed-radix.cuh. */
#include <math.h>

#include "cuda/transforms.h"

#define RADIX(value) value,
static const guint radices[] = {SPEC_MIXED_RADICES (RADIX) 0};

gboolean
spec_mixed_radix_takes (const SpecSettings *settings)
{
  SpecLines trial = {.length = spec_transform_points (settings)};
  return trial.length <= SPEC_MOST_SHARED_BYTES / (2 * sizeof (float)) &&
      isfinite (spec_lines_choose_passes (&trial, radices, 1)) && trial.pass_count > 0 &&
      trial.passes[trial.pass_count - 1].radix % 2 != 0;
}

static void
transform (SpecTransformer *self, SpecProgress *progress, SpecTransformArgs *args)
{
  args->mixed_radix.places = self->parent.tables[SPEC_TABLE_ROW_PLACES].on_gpu;
  spec_lines_launch_frames (progress, SPEC_KERNEL_MIXED_RADIX, args);
}

static gboolean
prepare (SpecGpuBackend *backend, const SpecBackendConfig *config, GError **error)
{
  SpecTransformer *self = (SpecTransformer *) backend;
  SpecTransformArgs *args = &self->args;
  SpecLines *lines = &args->lines;
  if (!spec_transformer_prepare (self, error))
    return FALSE;
  lines->length = args->points;
  spec_lines_choose_passes (lines, radices, 1);

  /* An odd number of points lies between the starts of two stretches, and of two lines. */
  const SpecPass *first = lines->passes;
  const guint gap = args->mixed_radix.gap = 1 - first->stride % 2;
  lines->pitch = first->radix * (first->stride + gap) | 1;
  const gboolean is_real = !args->packed && !backend->source.is_iq;
  const guint stretches = is_real ? first->radix / 2 + 1 : first->radix;
  g_autoptr (GString) name = g_string_new ("mixed-radix");
  for (guint i = 0; i < lines->pass_count; i++) {
    SpecPass *pass = &lines->passes[i];
    if (i > 0)
      pass->butterflies = pass->butterflies / first->radix * stretches;
    args->mixed_radix.butterfly_reciprocals[i] = spec_reciprocal (pass->butterflies);
    g_string_append_printf (name, "%c%u", i ? 'x' : '-', pass->radix);
  }
  spec_lines_choose_block (lines, args, FALSE);
  if (!spec_lines_load (self, SPEC_KERNEL_MIXED_RADIX, lines, error))
    return FALSE;

  self->transform = transform;
  backend->parent.variant = g_intern_string (name->str);
  SpecGpuTable *tables = backend->tables;
  spec_tables_for_frames (backend->plan, args->outputs, tables);
  spec_tables_for_passes (lines, 1, &tables[SPEC_TABLE_MIDDLE_TWIDDLES]);
  spec_tables_for_places (lines, gap, stretches, &tables[SPEC_TABLE_ROW_PLACES]);
  return TRUE;
}

const SpecGpuMethod spec_mixed_radix_method = {
    .instance_size = sizeof (SpecTransformer),
    .prepare = prepare,
    .add_scratch = spec_transformer_add_row_scratch,
    .enqueue = spec_transformer_enqueue,
};
