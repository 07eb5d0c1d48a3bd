# tests/support links the double, so that any suite can run on it. With -Og its kernels run nearly
# as fast as with -O1, and compile in half the time.
add_languages('cpp', native: false)
double_kernels_lib = static_library('double-kernels',
  'double-compiled.cpp', 'double-kernels.cpp', 'double-planned.cpp',
  include_directories: root_include,
  cpp_args: ['-fno-exceptions', '-fno-strict-aliasing', '-ffp-contract=off', arithmetic_args],
  override_options: ['optimization=g', 'debug=false'])
double_sources = files('double.c', 'double-fft.c', 'double-memory.c', 'double-streams.c')

test('cuda-toolkit', test_python, args: [tap, files('test_toolkit.py')],
  suite: 'pipelines', timeout: 300, protocol: 'tap')
