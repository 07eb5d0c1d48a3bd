# Python has no sanitizer runtime to load the package into; tests/api covers the C underneath.
if not have_python or get_option('b_sanitize') != 'none'
  subdir_done()
endif

python_env = pipelines_env
python_env.prepend('PYTHONPATH', meson.project_build_root() / 'python')
foreach name, suite : {'numpy': 'python', 'files': 'python', 'values': 'python',
    'interfaces': 'python', 'stored': 'python',
    'torch': 'gpu', 'drop_in': 'gpu', 'training': 'gpu', 'cupy': 'gpu', 'jax': 'gpu'}
  test('python-' + name, test_python, suite: suite,
    args: [files('test_@0@.py'.format(name)), '--verbose'],
    env: python_env,
    depends: [python_modules, api_shared, extract_program, core_plugin, tools],
    timeout: 600)
endforeach

foreach name : ['torch', 'drop_in', 'torchaudio', 'training', 'jax']
  test('python-@0@-cpu'.format(name), find_program('with-frameworks'), suite: 'frameworks',
    args: [files('test_@0@.py'.format(name)), '--verbose'],
    env: python_env, depends: python_modules, timeout: 900)
endforeach
