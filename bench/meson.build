subject_dep = declare_dependency(
  link_with: static_library('subject', 'subject.c', dependencies: [analysis_dep, json_dep]),
  dependencies: [analysis_dep, json_dep])

bench_programs = [
  executable('bench-measure', 'measure.c', 'measure-analyzer.c', 'measure-backend.c',
    'measure-copy.c', 'measure-element.c',
    dependencies: [subject_dep, api_dep, gst_dep, gst_app_dep]),
  executable('bench-decode', 'decode.c', dependencies: [glib_dep, dependency('sndfile')]),
  executable('bench-start-cuda', 'start-cuda.c', dependencies: gpu_dep),
]

fftw_dep = dependency('fftw3f', required: false)
if fftw_dep.found()
  bench_programs += executable('bench-fftw', 'fftw.c',
    c_args: ['-ffast-math'],
    dependencies: [subject_dep, fftw_dep])
endif

# cuFFTDx's headers are proprietary, so this peer is built only on request, and only for Hopper.
mathdx = get_option('mathdx_dir')
if have_cuda and mathdx != ''
  cufftdx_kernels = custom_target('cufftdx-kernels',
    input: 'cufftdx.cu',
    output: 'cufftdx.o',
    depend_files: 'cufftdx.h',
    command: [nvcc, '-std=c++17', '-O3', '-arch=sm_90', '-Xcompiler=-fPIC',
      '-I', meson.project_source_root(), '-isystem', mathdx / 'include',
      '-isystem', mathdx / 'external/cutlass/include', '-c', '@INPUT@', '-o', '@OUTPUT@'])
  bench_programs += executable('bench-cufftdx', 'measure-cufftdx.c', cufftdx_kernels,
    link_language: 'cpp',
    dependencies: [subject_dep, gpu_dep, cudart])
endif

test('bench-dry-run', test_python,
  args: [tap, files('../tests/cpu/test_bench.py'), '--build', meson.project_build_root()],
  depends: [bench_programs, core_plugin, tools],
  env: pipelines_env, suite: 'pipelines', timeout: 300, priority: long_test, protocol: 'tap')

if is_variable('python_env')
  test('bench-sweep', find_program('../tests/python/with-frameworks'), suite: 'frameworks',
    args: [tap, files('../tests/cpu/test_sweep.py')],
    env: python_env, depends: python_modules, timeout: 300, protocol: 'tap')
endif

executable('bench-spectrum', 'spectrum.c', dependencies: elements_dep)
