# A python3 from pyenv or a virtual environment does not see the system's packages.
test_python = find_program('python3')
system_python = find_program('/usr/bin/python3', required: false)
if system_python.found() and run_command(test_python, '-c', 'import gi, numpy', check: false).returncode() != 0
  test_python = system_python
endif

# Every test has `protocol: 'tap'`. GLib's tests speak that themselves, and Check's through
# support/suite.h. A unittest program runs under `tap`, and one that only has an exit status under
# `one_case`. A program skips as a whole with `1..0 # SKIP`, since any exit status but 0 fails.
tap = files('support/tap.py')
one_case = find_program('support/one-case')

# This lets `meson devenv` run a Python test directly.
test_devenv = environment()
test_devenv.append('PYTHONPATH', meson.current_source_dir() / 'support')
meson.add_devenv(test_devenv)

lsan_sources = get_option('b_sanitize').contains('address') ? files('support/glib-for-lsan.c') : []
tsan_sources = get_option('b_sanitize') == 'thread' ? files('support/glib-for-tsan.c') : []

# The tests' own code takes longer to optimise than that would save when it runs.
test_c_args = ['-Og']
gst_check_dep = declare_dependency(dependencies: gst_check_dep, sources: lsan_sources,
  compile_args: test_c_args)

# The test double and the reference do most of the tests' arithmetic. Without these flags, each fused
# multiply-add and each rounding in them is a call to the C library.
arithmetic_args = []
if host_machine.cpu_family() == 'x86_64' and not meson.is_cross_build()
  if cc.run('int main (void) { return !__builtin_cpu_supports ("fma"); }', name: 'FMA').returncode() == 0
    arithmetic_args = ['-mfma']
  endif
endif

# A C test that loads the system's plugins takes this as its `env`, so that they are scanned once.
registry_env = {
  'GST_REGISTRY': meson.current_build_dir() / 'registry.bin',
  'GST_PLUGIN_PATH': '',
  'GST_PLUGIN_PATH_1_0': '',
}

# Meson starts tests in the order of their priority. Those of over five seconds go first, so that no
# core idles while the last of them ends. Tests that run alone go last, since each waits for all
# before it. meson-logs/testlog.txt and .ninja_log in the build folder show where the time goes.
long_test = 1
lone_test = -1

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
subdir('stored')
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
