gpu_sources = files('arena.c', 'clip.c',
  'cufft.c', 'device.c', 'fused.c', 'gpu.c', 'gpu-jobs.c', 'gpu-open.c',
  'kernel-table.c', 'stages.c', 'tables.c')
gpu_link_deps = []
gpu_args = []

nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda'))
have_cuda = nvcc.found()
if have_cuda
  toolkit = import('fs').parent(import('fs').parent(nvcc.full_path()))
  # The static runtime lets the plugin load on a machine without CUDA.
  cudart = cc.find_library('cudart_static', required: get_option('cuda'),
    dirs: [toolkit / 'lib64', toolkit / 'lib', '/usr/local/cuda/lib64'])
  have_cuda = cudart.found()
endif

if have_cuda
  foreach folder : [toolkit / 'include', '/usr/local/cuda/include']
    if gpu_args == [] and import('fs').is_file(folder / 'cufft.h') and folder != '/usr/include'
      gpu_args = ['-isystem', folder]
    endif
  endforeach

  known_archs = run_command(nvcc, '--list-gpu-arch', check: true).stdout().split()
  archs = []
  nvcc_targets = []
  foreach arch : get_option('gpu_archs')
    if 'compute_' + arch in known_archs
      archs += arch
      nvcc_targets += '-gencode=arch=compute_@0@,code=sm_@0@'.format(arch)
    else
      message('This nvcc cannot build for compute capability @0@: left out'.format(arch))
    endif
  endforeach
  assert(archs != [], 'This nvcc builds for none of gpu_archs')
  nvcc_targets += '-gencode=arch=compute_@0@,code=compute_@0@'.format(archs[-1])

  # Not Meson's CUDA language, which misses changes to headers and links the shared runtime.
  kernels = custom_target('kernels',
    input: 'kernels/entries.cu',
    output: 'kernels.o',
    depfile: 'kernels.d',
    command: [nvcc, '-std=c++17', '-O3', '--threads=0', nvcc_targets,
      '-Xptxas=--warn-on-spills,--warn-on-local-memory-usage,-Werror', '-Xfatbin=-compress-all',
      '-Xcompiler=-fPIC,-fvisibility=hidden,-fno-exceptions,-fno-threadsafe-statics',
      '-I', meson.project_source_root(), '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@',
      '-o', '@OUTPUT@'])

  gpu_sources += [files('api-cuda.c', 'api-cufft.c'), kernels]
  gpu_link_deps = [cudart, cc.find_library('dl'), cc.find_library('rt')]
else
  gpu_sources += files('api-absent.c')
endif
summary('GPU back ends', have_cuda ? 'for ' + ', '.join(archs) : 'none: built without CUDA')

gpu_lib = static_library('gpu', gpu_sources,
  c_args: gpu_args,
  dependencies: [analysis_dep, gpu_link_deps])
gpu_dep = declare_dependency(link_with: gpu_lib, dependencies: [analysis_dep, gpu_link_deps])
