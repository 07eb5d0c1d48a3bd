# The reference does most of the suites' arithmetic, so it is optimised in every build type.
support_lib = static_library('support',
  'compare.c', 'dft.c', 'environment.c', 'reference.c', 'reference-check.c', 'reference-frame.c',
  'reference-levels.c', 'reference-pairs.c', 'reference-resampler.c', 'reference-tables.c', 'settings.c', 'signals.c',
  double_sources,
  link_with: double_kernel_libs,
  c_args: arithmetic_args,
  override_options: ['optimization=2'],
  dependencies: [engine_dep, tables_dep])
support_dep = declare_dependency(link_with: support_lib, dependencies: [engine_dep, tables_dep],
  sources: lsan_sources, compile_args: test_c_args)
