test('sink',
  executable('test-sink', 'files.c', 'sink.c',
    dependencies: [elements_dep, support_dep, test_caps_dep]),
  suite: 'sink',
  env: no_plugins_env,
  timeout: 300)
