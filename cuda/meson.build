gpu_lib = static_library('gpu', 'absent.c', dependencies: analysis_dep)
gpu_dep = declare_dependency(link_with: gpu_lib, dependencies: analysis_dep)
