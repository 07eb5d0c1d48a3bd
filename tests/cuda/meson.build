# tests/support links the double, so that any suite can run on it. With -Og its kernels run nearly
# as fast as with -O1, and compile in half the time. The compiled shapes are so many that even -Og
# costs more than it saves.
add_languages('cpp', native: false)
double_kernel_libs = []
foreach name, level : {'compiled': '0', 'kernels': 'g', 'planned': 'g'}
  double_kernel_libs += static_library('double-' + name, 'double-@0@.cpp'.format(name),
    include_directories: root_include,
    cpp_args: ['-fno-exceptions', '-fno-strict-aliasing', '-ffp-contract=off', arithmetic_args],
    override_options: ['optimization=' + level, 'debug=false'])
endforeach
double_sources = files('double.c', 'double-fft.c', 'double-memory.c', 'double-streams.c')

test('cuda-toolkit', test_python, args: [tap, files('test_toolkit.py')],
  suite: 'pipelines', timeout: 300, protocol: 'tap')
