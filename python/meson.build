# One build serves Python 3.11 and every later version.
python = import('python').find_installation(required: get_option('python'))
have_python = python.found() and python.language_version().version_compare('>= 3.11')
if have_python
  python_dep = python.dependency(required: get_option('python'))
  have_python = python_dep.found() and cc.has_header('Python.h', dependencies: python_dep)
endif
assert(have_python or not get_option('python').enabled(),
  'The Python package needs Python 3.11 or later, with its headers')
summary('Python package', have_python)
if not have_python
  subdir_done()
endif

cc.has_header('dlpack/dlpack.h', required: true)
extension_dep = declare_dependency(
  compile_args: '-DPy_LIMITED_API=0x030b0000',
  link_args: cc.get_supported_link_arguments('-Wl,--exclude-libs,ALL'),
  dependencies: python_dep.partial_dependency(compile_args: true, includes: true).as_system())
subdir('gpuspectrogram')
