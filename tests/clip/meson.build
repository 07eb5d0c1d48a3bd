test('clip',
  executable('test-clip', 'clip.c', dependencies: [elements_dep, support_dep, test_caps_dep]),
  suite: 'clip',
  env: no_plugins_env,
  timeout: 300, protocol: 'tap')
