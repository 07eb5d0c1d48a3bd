# Finds nvcc, and takes the headers and the runtime from the same toolkit. Sets `have_cuda`, and
# with it `nvcc`, `nvcc_targets`, `cudart` and `cuda_c_args`.
oldest_cuda = '12.0'

nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda'))
cuda_problem = nvcc.found() ? '' : 'nvcc was not found or is disabled'

if cuda_problem == ''
  release = run_command(nvcc, '--version', check: false).stdout().split('release ')
  cuda_version = release.length() > 1 ? release[1].split(',')[0] : '0.0'
  empty_source = ['-x', 'cu', '-E', '/dev/null', '-o', '/dev/null']
  if cuda_version.version_compare('< ' + oldest_cuda)
    cuda_problem = '@0@ is from CUDA @1@, and @2@ or later is needed'.format(
      nvcc.full_path(), cuda_version, oldest_cuda)
  else
    # This fails with a host compiler that is newer than the toolkit knows.
    trial = run_command(nvcc, empty_source, check: false)
    if trial.returncode() != 0
      cuda_problem = '@0@ does not work (NVCC_PREPEND_FLAGS=-ccbin=g++-12 picks another compiler): @1@'.format(
        nvcc.full_path(), trial.stderr().strip())
    endif
  endif
endif

if cuda_problem == ''
  # nvcc may be a link or a wrapper, so it is asked where its files are. One that a distribution
  # has packaged names no folders, because its files are in the system's.
  cuda_c_args = []
  cuda_library_dirs = []
  foreach line : run_command(nvcc, '--dryrun', empty_source, check: true).stderr().split('\n')
    if line.startswith('#$ INCLUDES=') or line.startswith('#$ LIBRARIES=')
      foreach word : line.split('"')
        if word.startswith('-I') and word != '-I/usr/include'
          cuda_c_args += ['-isystem', word.substring(2)]
        elif word.startswith('-L') and not word.endswith('/stubs')
          cuda_library_dirs += word.substring(2)
        endif
      endforeach
    endif
  endforeach

  # The static runtime lets the plugin load on a machine without CUDA.
  cudart = [cc.find_library('cudart_static', dirs: cuda_library_dirs, required: false),
    cc.find_library('dl'), cc.find_library('rt'), threads_dep]
  if not cudart[0].found()
    cuda_problem = 'the toolkit of @0@ has no libcudart_static.a'.format(nvcc.full_path())
  elif not cc.has_header('cufft.h', args: cuda_c_args)
    cuda_problem = 'the toolkit of @0@ has no cufft.h'.format(nvcc.full_path())
  elif meson.can_run_host_binaries()
    versions = cc.run(files('versions.c')[0], args: cuda_c_args, dependencies: cudart,
      name: 'the versions of CUDA\'s headers and runtime')
    found = versions.compiled() ? versions.stdout().split() : ['unknown', 'unknown']
    if found != [cuda_version, cuda_version]
      cuda_problem = '@0@ is from CUDA @1@, but the headers are from @2@ and the runtime is from @3@'.format(
        nvcc.full_path(), cuda_version, found[0], found[1])
    endif
  endif
  if cuda_library_dirs != [] and not get_option('portable')
    cuda_c_args += '-DSPEC_CUDA_LIBRARY_DIR="@0@"'.format(cuda_library_dirs[0])
  endif
endif

if cuda_problem == ''
  wanted_archs = get_option('gpu_archs')
  if wanted_archs == []
    # Jetson Orin (87) and Thor (110) run no other card's machine code, and are always Arm.
    wanted_archs = ['75', '80', '86', '89', '90', '100', '120']
    if host_machine.cpu_family() == 'aarch64'
      wanted_archs += ['87', '110']
    endif
  endif

  known_archs = run_command(nvcc, '--list-gpu-arch', check: true).stdout().split()
  archs = []
  foreach arch : wanted_archs
    if 'compute_' + arch in known_archs
      archs += arch
    else
      message('CUDA @0@ cannot build for compute capability @1@: left out'.format(cuda_version, arch))
    endif
  endforeach
  if archs == []
    cuda_problem = 'CUDA @0@ builds for none of gpu_archs'.format(cuda_version)
  endif
endif

have_cuda = cuda_problem == ''
if have_cuda
  # The kernels differ only in the bulk copies that compute capability 9.0 added. So its PTX serves
  # for all later machine code, and that of the oldest wanted architecture for all earlier, which
  # halves the time to build. Later PTX would also spill. Both are shipped too, for any other card.
  nvcc_targets = []
  foreach side : ['<90', '>=90']
    members = []
    oldest = '90'
    foreach arch : archs
      if arch.version_compare(side)
        members += 'sm_' + arch
        oldest = arch.version_compare('<' + oldest) ? arch : oldest
      endif
    endforeach
    # The default list has machine code for every card before 9.0, so the wheel saves that PTX's 7 MB.
    saves_ptx = side == '<90' and get_option('portable') and get_option('gpu_archs') == []
    ptx = members == [] or saves_ptx ? [] : ['compute_' + oldest]
    foreach code : ptx + members
      nvcc_targets += '-gencode=arch=compute_@0@,code=@1@'.format(oldest, code)
    endforeach
  endforeach
  summary('GPU back ends', 'CUDA @0@, for @1@'.format(cuda_version, ', '.join(archs)))
else
  assert(not get_option('cuda').enabled(), 'The GPU back ends cannot be built: ' + cuda_problem)
  if nvcc.found()
    warning('This build has the CPU back end only: ' + cuda_problem)
  endif
  summary('GPU back ends', 'none: ' + cuda_problem.split('\n')[0])
endif
