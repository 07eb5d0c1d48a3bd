test_caps_dep = declare_dependency(
  link_with: static_library('testcaps', 'caps.c',
    include_directories: root_include,
    dependencies: gst_check_dep),
  include_directories: root_include,
  dependencies: [gst_check_dep, math_dep])

# These suites need none of the system's plugins, so they skip the scan.
no_plugins_env = {
  'GST_PLUGIN_SYSTEM_PATH_1_0': '',
  'GST_PLUGIN_PATH_1_0': '',
  'GST_REGISTRY_DISABLE': 'yes',
  'CK_DEFAULT_TIMEOUT': '120',
}

test('info', executable('test-info', 'info.c', dependencies: [lib_shared_dep, test_caps_dep]),
  suite: 'lib',
  env: no_plugins_env,
  timeout: 300, protocol: 'tap')
