release_env = pipelines_env
release_env.prepend('PYTHONPATH', meson.project_build_root() / 'python')
test('release', test_python, suite: ['compatibility', 'pipelines'],
  args: [tap, files('test_release.py')],
  env: release_env,
  depends: [core_plugin, tools, lib_shared, api_shared],
  timeout: 300, protocol: 'tap')

foreach name, header : {'released': '0.2.0', 'current': '../../gst/lib'}
  test('@0@-header'.format(name), one_case,
    args: executable('old-program-' + name, 'old-program.c',
      include_directories: header,
      link_with: lib_shared,
      dependencies: [gst_dep, math_dep]),
    suite: 'compatibility',
    env: no_plugins_env, protocol: 'tap')
endforeach
