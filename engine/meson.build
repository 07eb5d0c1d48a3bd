analysis_lib = static_library('analysis',
  'base/error.c', 'base/workers.c', 'base/workers-copy.c', 'base/workers-cores.c',
  'plan/finish.c', 'plan/mel.c', 'plan/plan.c', 'plan/presets.c', 'plan/setting-table.c',
  'plan/settings.c', 'plan/settings-check.c', 'plan/settings-text.c',
  'plan/window.c',
  'run/framer.c',
  'tables/calibration.c', 'tables/calibration-header.c', 'tables/csv.c', 'tables/csv-number.c',
  'tables/file.c', 'tables/npy.c', 'tables/table.c',
  include_directories: root_include,
  dependencies: [glib_dep, math_dep, threads_dep])
analysis_dep = declare_dependency(link_with: analysis_lib,
  include_directories: root_include,
  dependencies: [glib_dep, math_dep, threads_dep])
