analysis_lib = static_library('analysis',
  'base/error.c', 'base/workers.c', 'base/workers-copy.c', 'base/workers-cores.c',
  'plan/finish.c', 'plan/mel.c', 'plan/plan.c', 'plan/presets.c', 'plan/setting-table.c',
  'plan/settings.c', 'plan/settings-check.c', 'plan/settings-text.c', 'plan/table.c',
  'plan/window.c',
  'run/framer.c',
  include_directories: root_include,
  dependencies: [glib_dep, math_dep, threads_dep])
analysis_dep = declare_dependency(link_with: analysis_lib,
  include_directories: root_include,
  dependencies: [glib_dep, math_dep, threads_dep])
