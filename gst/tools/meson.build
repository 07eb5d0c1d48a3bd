# Tests link the report, to run it on the CUDA test double.
check_needs = [cpu_dep, gpu_dep, gst_dep, json_dep]
check_lib = static_library('checkreport', 'check/report.c', 'check/report-text.c',
  'check/self-test.c',
  dependencies: check_needs)
check_dep = declare_dependency(link_with: check_lib, dependencies: check_needs)
check_tool = executable('gpuspectrogram-check', 'check/main.c',
  dependencies: check_dep,
  install: true)

batch_tool = executable('gpuspectrogram-batch', 'batch/inputs.c', 'batch/list.c', 'batch/main.c',
  'batch/output.c', 'batch/progress.c', 'batch/recipe.c', 'batch/run.c', 'batch/signature.c',
  dependencies: [analysis_dep, gst_dep, json_dep],
  install: true)
