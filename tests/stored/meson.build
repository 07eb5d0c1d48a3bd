test('stored',
  executable('test-stored', 'stored.c', '../sink/files.c',
    c_args: '-DRELEASE="@0@"'.format(meson.project_source_root() / 'tests/compatibility/0.2.0'),
    dependencies: [elements_dep, support_dep, gst_check_dep]),
  suite: 'sink',
  env: no_plugins_env,
  timeout: 300, protocol: 'tap')
