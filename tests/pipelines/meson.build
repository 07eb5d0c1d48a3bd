# These use the built plugins from outside, through gst-launch-1.0 and PyGObject, as users do.
pipelines_env = environment({
  'GPUSPECTROGRAM_NO_BUILD': '1',
  'GPUSPECTROGRAM_BUILD_DIR': meson.project_build_root(),
  'GST_REGISTRY_1_0': meson.current_build_dir() / 'registry.bin',
  'PYTHONDONTWRITEBYTECODE': '1',
})
pipelines_env.set('GST_PLUGIN_PATH_1_0', plugin_build_dirs)

# A python3 from pyenv or a virtual environment does not see the system's packages.
pipelines_python = []
foreach candidate : ['/usr/bin/python3', 'python3']
  python = find_program(candidate, required: false)
  if python.found() and run_command(python, '-c', 'import gi, numpy', check: false).returncode() == 0
    pipelines_python = [python]
  endif
endforeach

foreach name : ['arrays', 'batch', 'check', 'docs', 'examples', 'plugins', 'scripts', 'tools']
  if pipelines_python.length() == 0
    test('pipelines-' + name, find_program('sh'), suite: 'pipelines',
      args: ['-c', 'echo "skipped: no Python with NumPy and PyGObject"; exit 77'])
  else
    test('pipelines-' + name, pipelines_python[0], suite: 'pipelines',
      args: [files('test_@0@.py'.format(name)), '--verbose'],
      env: pipelines_env,
      depends: [core_plugin, c_example, batch_tool, check_tool],
      timeout: 600)
  endif
endforeach
