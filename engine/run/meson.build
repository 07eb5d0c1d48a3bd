engine_needs = [analysis_dep, cpu_dep, gpu_dep]
engine_lib = static_library('executor',
  'clipping.c', 'estimate.c', 'executor.c', 'framer.c', 'live.c', 'live-averages.c', 'pool.c',
  'queue.c', 'row-cutter.c', 'row-pages.c', 'runs.c', 'splicer.c', 'stream.c', 'watch.c',
  '../clip/cutter.c', '../clip/live-clips.c', '../clip/store.c', '../clip/whole-runs.c',
  '../synthesis/batches.c', '../synthesis/inverter.c', '../synthesis/synthesizer.c',
  '../synthesis/stream.c', '../synthesis/tables.c',
  dependencies: engine_needs)
engine_dep = declare_dependency(link_with: engine_lib, dependencies: engine_needs)
