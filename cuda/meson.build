gpu_sources = files('arena.c', 'bands.c', 'chirp.c', 'clip.c', 'cufft.c', 'detrender.c', 'device.c',
  'filter-pieces.c', 'four-step.c', 'fused.c', 'gpu-backend.c', 'jobs.c', 'kernel-table.c', 'matrix.c',
  'mixed-radix.c', 'pairs.c', 'planner.c', 'resampler.c', 'signals.c', 'splicer.c', 'stages.c',
  'staging.c', 'steps.c', 'tables.c', 'transforms.c')
gpu_needs = [analysis_dep]

subdir('toolkit')
if have_cuda
  # Another release of nvcc may spill a few registers, which should not stop a user's build.
  ptxas_args = '-Xptxas=--warn-on-spills,--warn-on-local-memory-usage'
  ptxas_args += get_option('werror') ? ',-Werror' : ''

  # The compiled shapes take longest, so they are shared out among several objects.
  shards = 6
  objects = {'planned': ['entries-planned.cu', []], 'stages': ['entries.cu', []]}
  foreach shard : range(shards)
    objects += {'compiled-@0@'.format(shard): ['entries-compiled.cu', '-DSPEC_SHARD=@0@'.format(shard)]}
  endforeach

  # Not Meson's CUDA language, which misses changes to headers and links the shared runtime.
  kernels = []
  foreach name, object : objects
    kernels += custom_target('kernels-' + name,
      input: 'kernels' / object[0],
      output: 'kernels-@0@.o'.format(name),
      depfile: 'kernels-@0@.d'.format(name),
      command: [nvcc, '-std=c++17', '-O3', nvcc_targets, ptxas_args, '-Xfatbin=-compress-all',
        '-Xcompiler=-fPIC,-fvisibility=hidden,-fno-exceptions,-fno-threadsafe-statics',
        '-DSPEC_SHARDS=@0@'.format(shards), object[1],
        '-I', meson.project_source_root(), '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@',
        '-o', '@OUTPUT@'])
  endforeach

  alias_target('kernels', kernels)

  # The plugin, the command and the C API share one copy of the kernels and the CUDA runtime, which
  # exports only the API table. Its name, and so its symbol's version, holds the release, since
  # another release's kernels take other arguments. A wheel has one module, which holds them itself.
  cuda_lib = build_target('gpuspectrogram-cuda-' + meson.project_version(), 'api-cuda.c', kernels,
    target_type: get_option('wheel') ? 'static_library' : 'shared_library',
    c_args: cuda_c_args,
    include_directories: root_include,
    dependencies: [glib_dep, cudart],
    link_args: ['-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
      cc.get_supported_link_arguments('-Wl,--default-symver', '-Wl,-z,nodelete')],
    install: not get_option('wheel'),
    install_dir: private_dir)
  gpu_needs += declare_dependency(link_with: cuda_lib)
else
  gpu_sources += files('api-absent.c')
endif

gpu_dep = declare_dependency(link_with: static_library('gpu', gpu_sources, dependencies: gpu_needs),
  dependencies: gpu_needs)
