test('sink',
  executable('test-sink', 'files.c', 'sink.c',
    link_args: '-Wl,--wrap=fsync',
    dependencies: [elements_dep, support_dep, test_caps_dep]),
  suite: 'sink',
  env: no_plugins_env,
  timeout: 300, protocol: 'tap')

test('result',
  executable('test-result', 'files.c', 'result.c',
    link_args: '-Wl,--wrap=fcntl64',
    dependencies: [results_dep, support_dep, gst_check_dep]),
  suite: 'sink',
  env: no_plugins_env,
  timeout: 300, protocol: 'tap')

test('recorder-soak', test_python, args: [tap, files('test_soak.py')],
  depends: executable('recorder', 'recorder.c', lsan_sources, tsan_sources,
    dependencies: elements_dep),
  suite: ['sink', 'threads'],
  env: no_plugins_env + {
    'GPUSPECTROGRAM_BUILD_DIR': meson.project_build_root(),
    'PYTHONDONTWRITEBYTECODE': '1',
  },
  timeout: 1800, protocol: 'tap')
