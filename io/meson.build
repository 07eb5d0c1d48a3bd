json_needs = [glib_dep, math_dep, dependency('json-c', version: '>= 0.15')]
json_dep = declare_dependency(
  link_with: static_library('json', 'json.c',
    include_directories: root_include,
    dependencies: json_needs),
  include_directories: root_include,
  dependencies: json_needs)

results_needs = [analysis_dep, json_dep]
results_dep = declare_dependency(
  link_with: static_library('results', 'contents.c', 'output-file.c', 'result.c', 'result-json.c',
    dependencies: results_needs),
  dependencies: results_needs)

text_needs = [glib_dep, dependency('uchardet')]
text_dep = declare_dependency(
  link_with: static_library('text', 'text.c',
    include_directories: root_include,
    dependencies: text_needs),
  dependencies: text_needs)

tables_needs = [analysis_dep, text_dep]
tables_dep = declare_dependency(
  link_with: static_library('tables',
    'tables/calibration.c', 'tables/csv.c', 'tables/npy.c', 'tables/tables.c',
    dependencies: tables_needs),
  dependencies: tables_needs)
