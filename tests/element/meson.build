# For any suite that drives the element.
rig_needs = [elements_dep, support_dep, gst_check_dep]
rig_lib = static_library('rig', 'rig.c', 'rig-checks.c', dependencies: rig_needs)
rig_dep = declare_dependency(link_with: rig_lib, dependencies: rig_needs)

element_cases_lib = static_library('element-cases',
  'cases.c', 'flow.c', 'framing.c', 'input.c', 'memory.c', 'pipelines.c', 'runs.c', 'settings.c',
  'times.c',
  dependencies: [rig_dep, gst_app_dep])
element_cases_dep = declare_dependency(link_with: element_cases_lib,
  dependencies: [rig_dep, gst_app_dep])

element_env = {'GST_REGISTRY': meson.current_build_dir() / 'registry.bin', 'GST_PLUGIN_PATH': ''}

test('framer', executable('test-framer', 'framer.c', dependencies: support_dep),
  suite: 'element', timeout: 300)

test_element = executable('test-element', 'main.c', dependencies: element_cases_dep)
test('element', test_element, suite: 'element', env: element_env, timeout: 900)
foreach backend : ['gpu', 'cufft']
  test('element-' + backend, test_element, suite: 'gpu', timeout: 900,
    env: element_env + {'GPUSPECTROGRAM_TEST_BACKEND': backend})
endforeach

test('element-stand-in',
  executable('test-stand-in', 'fall-back.c', 'stand-in.c', dependencies: element_cases_dep),
  suite: 'element', env: element_env, timeout: 900)

test('element-no-gpu', executable('test-no-gpu', 'no-gpu.c', dependencies: element_cases_dep),
  suite: ['element', 'gpu'], env: element_env, timeout: 300)

test('element-torch', find_program('python3'),
  args: [files('torch_dlpack.py'), core_plugin.full_path(), lib_shared.full_path()],
  depends: [core_plugin, lib_shared],
  suite: 'gpu', env: element_env, timeout: 300)
