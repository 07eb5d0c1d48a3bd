gpu_sources = files('arena.c', 'clip.c',
  'cufft.c', 'device.c', 'filter-pieces.c', 'fused.c',
  'kernel-table.c', 'gpu-backend.c', 'planner.c', 'resampler.c', 'stages.c', 'tables.c')
gpu_link_deps = []
gpu_args = []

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

  gpu_sources += [files('api-cuda.c'), kernels]
  gpu_link_deps = cudart
  gpu_args = cuda_c_args
else
  gpu_sources += files('api-absent.c')
endif

gpu_lib = static_library('gpu', gpu_sources,
  c_args: gpu_args,
  dependencies: [analysis_dep, gpu_link_deps])
gpu_dep = declare_dependency(link_with: gpu_lib, dependencies: [analysis_dep, gpu_link_deps])
