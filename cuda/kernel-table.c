#include "cuda/kernel-table.h"

#define SHAPE(size, first, middle, last, threads, registers, keeps, sets)                          \
  {(size) == (first) * (middle) * (last) ? "fused-iq-" #size : "fused-" #size, size,               \
      (first) * (middle) * (last), (size) == (first) * (middle) * (last), first, middle, last,     \
      threads, SPEC_TEAM_THREADS (first, middle), (threads) / SPEC_TEAM_THREADS (first, middle),   \
      SPEC_TEAM_FLOATS (first, middle, last), sets},
static const SpecFusedShape shapes[] = {SPEC_FUSED_KERNELS (SHAPE)};

#define STAGE_NAME(id, function, arguments, registers) #function,
static const char *const stage_names[] = {
    SPEC_STAGE_KERNELS (STAGE_NAME) SPEC_RESAMPLING_KERNELS (STAGE_NAME)};

guint
spec_gpu_kernel_count (void)
{
  return SPEC_KERNEL_FIRST_FUSED + G_N_ELEMENTS (shapes);
}

const SpecFusedShape *
spec_kernel_shape (guint kernel)
{
  return &shapes[kernel - SPEC_KERNEL_FIRST_FUSED];
}

SpecKernelInfo
spec_kernel_needs (guint kernel)
{
  if (kernel == SPEC_KERNEL_POLYPHASE || kernel == SPEC_KERNEL_CUBIC)
    return (SpecKernelInfo){.name = stage_names[kernel], .threads = SPEC_RESAMPLE_THREADS};
  if (kernel < SPEC_KERNEL_FIRST_FUSED)
    return (SpecKernelInfo){.name = stage_names[kernel], .threads = SPEC_STAGE_THREADS};
  const SpecFusedShape *shape = spec_kernel_shape (kernel);
  return (SpecKernelInfo){.name = shape->name,
      .threads = (gint) shape->threads,
      .shared_bytes = sizeof (float) * shape->teams * shape->team_floats};
}
