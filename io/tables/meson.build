tables_needs = [analysis_dep]
tables_dep = declare_dependency(
  link_with: static_library('tables',
    'calibration.c', 'calibration-header.c', 'csv.c', 'csv-number.c', 'file.c', 'npy.c', 'setting.c',
    dependencies: tables_needs),
  dependencies: tables_needs)
