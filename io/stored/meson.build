stored_needs = [reader_dep, results_dep, text_dep]
stored_dep = declare_dependency(
  link_with: static_library('stored', 'csv.c', 'description.c', 'file.c', 'stored.c',
    dependencies: stored_needs),
  dependencies: stored_needs)
