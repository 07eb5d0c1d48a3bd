analysis_lib = static_library('analysis', 'error.c',
  'finish.c', 'framer.c', 'mel.c', 'plan.c', 'presets.c', 'setting-table.c', 'settings.c', 'settings-check.c',
  'settings-text.c', 'window.c',
  'workers.c', 'workers-copy.c', 'workers-cores.c',
  include_directories: root_include,
  dependencies: [glib_dep, math_dep, threads_dep])
analysis_dep = declare_dependency(link_with: analysis_lib,
  include_directories: root_include,
  dependencies: [glib_dep, math_dep, threads_dep])
