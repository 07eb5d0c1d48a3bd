# A python3 from pyenv or a virtual environment does not see the system's packages.
test_python = find_program('python3')
system_python = find_program('/usr/bin/python3', required: false)
if system_python.found() and run_command(test_python, '-c', 'import gi, numpy', check: false).returncode() != 0
  test_python = system_python
endif

lsan_sources = get_option('b_sanitize').contains('address') ? files('support/glib-for-lsan.c') : []
gst_check_dep = declare_dependency(dependencies: gst_check_dep, sources: lsan_sources)

subdir('cuda')
subdir('support')
subdir('analysis')
subdir('tables')
subdir('cpu')
subdir('backends')
subdir('engine')
subdir('api')
subdir('lib')
subdir('element')
subdir('clip')
subdir('sink')
subdir('reader')
subdir('tools')
subdir('view')
subdir('spectrum')
subdir('players')
subdir('robustness')
subdir('pipelines')
subdir('python')
subdir('parity')
subdir('compatibility')
