# For any suite that drives the element.
rig_needs = [elements_dep, support_dep, gst_check_dep]
rig_lib = static_library('rig', 'rig.c', 'rig-checks.c', dependencies: rig_needs)
rig_dep = declare_dependency(link_with: rig_lib, dependencies: rig_needs,
  sources: tsan_sources)

element_env = registry_env + {'G_SLICE': 'always-malloc'}

test('framer', executable('test-framer', 'framer.c', dependencies: support_dep),
  suite: 'element', timeout: 300, protocol: 'tap')

test_element = executable('test-element',
  'clips.c', 'dropouts.c', 'flow.c', 'framing.c', 'input.c', 'intervals.c', 'inverse.c',
  'live.c', 'main.c', 'memory.c', 'metas.c', 'pairs.c',
  'pipelines.c', 'resampling.c', 'runs.c', 'settings.c', 'tensors.c', 'times.c',
  c_pch: gst_pch,
  dependencies: [rig_dep, gst_app_dep, test_caps_dep])
test('element', test_element, suite: ['element', 'threads'], env: element_env, timeout: 900,
  protocol: 'tap')
foreach backend : ['gpu', 'cufft']
  backend_env = element_env + {'GPUSPECTROGRAM_TEST_BACKEND': backend}
  test('element-' + backend, test_element, suite: 'gpu', env: backend_env, timeout: 900,
    protocol: 'tap')
  test('element-double-' + backend, test_element, suite: 'element', timeout: 900,
    env: backend_env + {'GPUSPECTROGRAM_TEST_DOUBLE': '1'}, protocol: 'tap')
endforeach

test('element-fall-back', executable('test-fall-back', 'fall-back.c', dependencies: rig_dep),
  suite: ['element', 'threads'], env: element_env, timeout: 900, protocol: 'tap')

# What a hung GPU holds is never freed.
test('element-hang', executable('test-hang', 'hang.c', dependencies: rig_dep),
  suite: ['element', 'threads'], env: element_env + {'LSAN_OPTIONS': 'detect_leaks=0'}, timeout: 300,
  protocol: 'tap')

test('element-no-gpu', executable('test-no-gpu', 'no-gpu.c', dependencies: rig_dep),
  suite: ['element', 'gpu'], env: element_env, timeout: 300, protocol: 'tap')

foreach name, script : {'torch': 'torch_dlpack.py', 'torch-sharing': 'torch_sharing.py'}
  test('element-' + name, find_program('python3'),
    args: [tap, files(script), core_plugin.full_path(), lib_shared.full_path()],
    depends: [core_plugin, lib_shared],
    suite: 'gpu', env: element_env, timeout: 300, protocol: 'tap')
endforeach
