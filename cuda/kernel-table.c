/* The tuning table, as the host sees it. */
#include "cuda/kernel-table.h"

#define SUFFIX_ANY ""
#define SUFFIX_BANDS "-bands"
#define SUFFIX_AVERAGES "-averages"
#define SUFFIX_PLAIN_BANDS "-plain-bands"
#define SUFFIX_PLAIN_BINS "-plain"
#define TEAMS(first, middle, threads) ((threads) / SPEC_TEAM_THREADS (first, middle))
#define IS_IQ(size, first, middle, last) ((size) == (first) * (middle) * (last))
#define SHAPE(size, first, middle, last, threads, registers, twiddles, sets, use)                  \
  {IS_IQ (size, first, middle, last) ? "fused-iq-" #size SUFFIX_##use                              \
                                     : "fused-" #size SUFFIX_##use,                                \
      size, threads, TEAMS (first, middle, threads), SPEC_ROW_FLOATS (first, middle, last),        \
      sizeof (float) * SPEC_BLOCK_FLOATS (first, middle, last, threads), sets,                     \
      (first) * (middle) * (last), IS_IQ (size, first, middle, last), first, middle, last,         \
      SPEC_TEAM_THREADS (first, middle), SPEC_TEAM_FLOATS (first, middle, last),                   \
      SPEC_TWIDDLES_##twiddles, SPEC_FOR_##use},
static const SpecFusedShape shapes[] = {SPEC_FUSED_KERNELS (SHAPE)};

#define NEEDS(id, function, arguments, block, registers) {.name = #function, .threads = (block)},
static const SpecKernelInfo listed_needs[] = {SPEC_LISTED_KERNELS (NEEDS)};

guint
spec_gpu_kernel_count (void)
{
  return SPEC_KERNEL_FIRST_COMPILED + G_N_ELEMENTS (shapes);
}

guint
spec_kernel_find (guint size, gboolean is_iq, SpecFusedUse use)
{
  guint found = 0;
  for (guint row = 0; row < G_N_ELEMENTS (shapes); row++) {
    const SpecFusedShape *shape = &shapes[row];
    const gboolean suits = shape->use == use || (shape->use == SPEC_FOR_ANY && !found);
    if (shape->size == size && shape->is_iq == is_iq && suits)
      found = SPEC_KERNEL_FIRST_COMPILED + row;
  }
  return found;
}

const SpecFusedShape *
spec_kernel_shape (guint kernel)
{
  return &shapes[kernel - SPEC_KERNEL_FIRST_COMPILED];
}

SpecKernelInfo
spec_kernel_needs (guint kernel)
{
  if (kernel < SPEC_KERNEL_FIRST_FUSED)
    return listed_needs[kernel];
  if (kernel == SPEC_KERNEL_PLANNED)
    return (SpecKernelInfo){.name = "fused-planned", .threads = SPEC_PLANNED_MOST_THREADS};
  const SpecFusedShape *shape = spec_kernel_shape (kernel);
  return (SpecKernelInfo){
      .name = shape->name, .threads = (gint) shape->threads, .shared_bytes = shape->shared_bytes};
}
