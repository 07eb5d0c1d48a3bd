if not have_view
  subdir_done()
endif

font_leaks = files('font-leaks.c')
view_tests = executable('view',
  'main.c', 'fixture.c', font_leaks,
  'axes.c', 'dates.c', 'documents.c', 'faults.c', 'levels.c', 'overview.c', 'pairs.c',
  'pipelines.c', 'pooling.c', 'spectrum.c', 'waterfall.c',
  c_pch: gst_pch,
  dependencies: [view_dep, elements_dep, gst_app_dep, gst_check_dep])
test('view', view_tests, suite: 'view', timeout: 300,
  env: registry_env, priority: long_test, protocol: 'tap')
