json_needs = [analysis_dep, dependency('json-c', version: '>= 0.15')]
json_dep = declare_dependency(
  link_with: static_library('json', 'json.c', dependencies: json_needs),
  dependencies: json_needs)
results_dep = declare_dependency(
  link_with: static_library('results', 'broadband.c', 'contents.c', 'name-pattern.c', 'output-file.c',
    'result.c', 'result-json.c', 'series.c',
    dependencies: json_dep),
  dependencies: json_dep)

text_needs = [glib_dep, dependency('uchardet')]
text_dep = declare_dependency(
  link_with: static_library('text', 'text.c',
    include_directories: root_include,
    dependencies: text_needs),
  dependencies: text_needs)

npy_dep = declare_dependency(link_with: static_library('npy', 'npy.c', dependencies: analysis_dep))

tables_needs = [analysis_dep, npy_dep, text_dep]
tables_dep = declare_dependency(
  link_with: static_library('tables',
    'tables/calibration.c', 'tables/csv.c', 'tables/npy.c', 'tables/tables.c',
    dependencies: tables_needs),
  dependencies: tables_needs)
