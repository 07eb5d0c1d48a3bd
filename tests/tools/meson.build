test('check-report',
  executable('test-check', 'check.c', dependencies: [check_dep, gst_check_dep, support_dep]),
  suite: 'tools',
  env: no_plugins_env + {'CK_FORK': 'yes'},
  timeout: 300, protocol: 'tap')

test('check-gpu', executable('test-check-gpu', 'check-gpu.c', dependencies: [check_dep, support_dep]),
  suite: 'gpu',
  env: no_plugins_env,
  timeout: 300, protocol: 'tap')
