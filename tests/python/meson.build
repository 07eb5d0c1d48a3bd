# Python has no sanitizer runtime to load the package into; tests/api covers the C underneath.
if not have_python or get_option('b_sanitize') != 'none'
  subdir_done()
endif

python_env = pipelines_env
python_env.prepend('PYTHONPATH', meson.project_build_root() / 'python')
foreach name, suite : {'numpy': 'python', 'files': 'python', 'values': 'python',
    'inputs': 'python', 'interfaces': 'python', 'stored': 'python', 'broadband': 'python', 'rates': 'python',
    'torch': 'gpu', 'drop_in': 'gpu', 'training': 'gpu', 'cupy': 'gpu',
    'signal-cupy': 'gpu', 'jax': 'gpu',
    'torch-gradients': 'gpu', 'jax-gradients': 'gpu', 'full-card': 'gpu'}
  test('python-' + name, test_python, suite: suite,
    args: [tap, files('test_@0@.py'.format(name.underscorify()))],
    env: python_env,
    is_parallel: name != 'full-card', priority: name == 'full-card' ? lone_test : 0,
    depends: [python_modules, api_shared, extract_program, core_plugin, tools, command_on_double],
    timeout: 600, protocol: 'tap')
endforeach

with_frameworks = find_program('with-frameworks')
foreach name : ['torch', 'drop_in', 'torchaudio', 'training', 'jax', 'torch-gradients',
    'jax-gradients', 'signal', 'signal-scipy']
  test('python-@0@-cpu'.format(name), with_frameworks, suite: 'frameworks',
    args: [tap, files('test_@0@.py'.format(name.underscorify()))],
    env: python_env, depends: python_modules, timeout: 900, protocol: 'tap')
endforeach

manual_needs = [python_modules, core_plugin, tools, typelib]
test('python-manual', test_python, suite: 'python',
  args: [tap, files('test_manual.py'), 'Plain'],
  env: python_env, depends: manual_needs, timeout: 300,
  protocol: 'tap')
test('python-manual-frameworks', with_frameworks, suite: 'frameworks',
  args: [tap, files('test_manual.py'), 'Frameworks'],
  env: python_env, depends: manual_needs, timeout: 900,
  protocol: 'tap')

test('python-conventions', with_frameworks, suite: 'frameworks',
  args: [tap, files('test_conventions.py')],
  env: python_env, depends: [python_modules, tools], timeout: 900, protocol: 'tap')

engine_on_double = shared_module('_engine', 'on-double.c',
  objects: python_modules[0].extract_all_objects(recursive: false),
  name_prefix: '', name_suffix: 'abi3.so',
  dependencies: [api_dep, support_dep, extension_dep])
foreach name, cases : {'torch-gradients': ['Values'], 'jax-gradients': ['Values'], 'full-card': [],
    'signal': ['OnDouble']}
  test('python-@0@-double'.format(name), with_frameworks, suite: 'frameworks',
    args: [tap, files('on_double.py'), engine_on_double,
      files('test_@0@.py'.format(name.underscorify())), cases],
    env: python_env, timeout: 900, protocol: 'tap')
endforeach
