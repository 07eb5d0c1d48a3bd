engine_needs = [analysis_dep, cpu_dep, gpu_dep]
engine_lib = static_library('executor',
  'averager.c', 'executor.c', 'floor-watch.c', 'framer.c', 'jobs.c', 'options.c', 'pool.c', 'queue.c',
  'reservation.c', 'runs.c', 'sizing.c', 'stream.c', 'stream-consumer.c', 'stream-intervals.c',
  'stream-items.c', 'stream-producer.c',
  dependencies: engine_needs)
engine_dep = declare_dependency(link_with: engine_lib, dependencies: engine_needs)
