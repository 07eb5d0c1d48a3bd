c_example = executable('appsrc-to-appsink', 'examples/appsrc-to-appsink.c',
  dependencies: [lib_shared_dep, gst_app_dep, math_dep])
gate_example = executable('noise-gate', 'examples/noise-gate.c', dependencies: [gst_dep, math_dep])
