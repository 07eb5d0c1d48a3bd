parity_test = executable('test-parity', 'parity.c',
  dependencies: [support_dep, elements_dep, gst_check_dep])

# Each run: its name, back end, whether it is on the test double, and its suite.
foreach run : [
  ['cpu', 'cpu', '0', 'presets'],
  ['double', 'gpu', '1', 'presets'],
  ['fused', 'fused', '0', 'gpu'],
  ['cufft', 'cufft', '0', 'gpu'],
]
  test('presets-' + run[0], parity_test,
    env: no_plugins_env + {
      'GPUSPECTROGRAM_TEST_BACKEND': run[1],
      'GPUSPECTROGRAM_TEST_DOUBLE': run[2],
      'GPUSPECTROGRAM_TEST_FIXTURES': meson.current_source_dir() / 'fixtures',
    },
    suite: run[3], timeout: 600, protocol: 'tap')
endforeach

test('parity-command', test_python, args: [tap, files('test_compare.py')],
  env: pipelines_env, depends: core_plugin, suite: 'pipelines', timeout: 300, protocol: 'tap')
