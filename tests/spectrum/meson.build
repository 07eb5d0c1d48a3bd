test('spectrum', executable('spectrum', 'spectrum.c', dependencies: [elements_dep, gst_check_dep]),
  suite: 'spectrum', timeout: 300,
  env: registry_env, protocol: 'tap')
