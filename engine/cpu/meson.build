# Only the multiply-adds that are written out may be fused: the compiler's own choice would differ
# from width to width, and a frame's bits with it.
cpu_math_args = ['-ffp-contract=off', '-fno-math-errno', '-fno-trapping-math']

# Each kernel: its symbol's ending, the name that is reported, its lanes and its compiler flags.
cpu_baseline_name = {'x86_64': 'sse2', 'aarch64': 'neon'}.get(host_machine.cpu_family(), 'generic')
cpu_baseline_args = host_machine.cpu_family() == 'x86_64' ? ['-mno-avx'] : []
cpu_kernels = [
  ['scalar', 'scalar', 1, cpu_baseline_args],
  ['baseline', cpu_baseline_name, 4, cpu_baseline_args],
]
if host_machine.cpu_family() == 'x86_64'
  cpu_kernels += [
    ['fma', 'scalar-fma', 1, ['-mavx2', '-mfma']],
    ['avx2', 'avx2', 8, ['-mavx2', '-mfma']],
    ['avx512', 'avx512', 16, ['-mavx512f', '-mavx512dq', '-mfma']],
  ]
endif

cpu_kernel_libs = []
foreach kernel : cpu_kernels
  cpu_kernel_libs += static_library('cpu-' + kernel[0], 'kernel.c',
    c_args: cpu_math_args + kernel[3] + [
      '-DSPEC_CPU_KERNEL=spec_cpu_kernel_' + kernel[0],
      '-DSPEC_CPU_KERNEL_NAME="@0@"'.format(kernel[1]),
      '-DSPEC_LANES=@0@'.format(kernel[2]),
    ],
    dependencies: analysis_dep)
endforeach

cpu_lib = static_library('cpu', 
  'cpu.c', 'decode.c', 'job.c', 'pairs.c', 'resampler.c', 'row-stages.c', 'steps.c', 'transform.c',
  c_args: cpu_math_args,
  link_with: cpu_kernel_libs,
  dependencies: analysis_dep)
cpu_dep = declare_dependency(link_with: cpu_lib, dependencies: analysis_dep)
