# These use the built plugins from outside, through gst-launch-1.0 and PyGObject, as users do.
pipelines_env = environment({
  'GPUSPECTROGRAM_NO_BUILD': '1',
  'GPUSPECTROGRAM_BUILD_DIR': meson.project_build_root(),
  'GST_REGISTRY_1_0': meson.current_build_dir() / 'registry.bin',
  'OPENBLAS_NUM_THREADS': '1', # its idle threads spin each time NumPy is imported
  'PYTHONDONTWRITEBYTECODE': '1',
})
pipelines_env.set('GST_PLUGIN_PATH_1_0', plugin_build_dirs)
pipelines_env.prepend('GI_TYPELIB_PATH', meson.project_build_root() / 'gst/lib')
pipelines_env.prepend('LD_LIBRARY_PATH', meson.project_build_root() / 'gst/lib')
pipelines_env.prepend('PATH', meson.project_build_root() / 'cli')

command_on_double = executable('gpuspectrogram-on-double', 'on-double.c',
  dependencies: [command_dep, support_dep])

foreach name : ['applications', 'arrays', 'batch', 'batch_engine', 'check', 'command', 'docs',
    'examples', 'install', 'inverse',
    'levels', 'live', 'models', 'network', 'pairs', 'picture', 'plugins', 'rates', 'replacing',
    'scripts', 'seeking', 'split_levels', 'tools', 'waterfall']
  test('pipelines-' + name, test_python, suite: 'pipelines',
    args: [tap, files('test_@0@.py'.format(name))],
    env: pipelines_env,
    depends: [core_plugin, c_example, gate_example,
      command_on_double, tools, ffmpeg_module, typelib],
    priority: name in ['batch', 'docs', 'live', 'picture'] ? long_test : 0,
    timeout: 600, protocol: 'tap')
endforeach

test('command-gpu', test_python, suite: 'gpu', args: [tap, files('test_gpu.py')],
  env: pipelines_env, depends: tools, timeout: 300, protocol: 'tap')
