/* Finds the kernels that this processor can run. */
#include "engine/cpu/kernel.h"

SpecCpuKernelFamily
spec_cpu_kernel_family (guint index)
{
  static const SpecCpuKernel *const baseline[] = {
      &spec_cpu_kernel_baseline, &spec_cpu_kernel_scalar, NULL};
  SpecCpuKernelFamily usable[3];
  guint count = 0;
#ifdef __x86_64__
  static const SpecCpuKernel *const fused[] = {
      &spec_cpu_kernel_avx512, &spec_cpu_kernel_avx2, &spec_cpu_kernel_fma, NULL};
  if (__builtin_cpu_supports ("avx2") && __builtin_cpu_supports ("fma")) {
    if (__builtin_cpu_supports ("avx512f") && __builtin_cpu_supports ("avx512dq"))
      usable[count++] = fused;
    usable[count++] = fused + 1;
  }
#endif
  usable[count++] = baseline;
  return index < count ? usable[index] : NULL;
}
