parity_test = executable('test-parity', 'parity.c',
  dependencies: [support_dep, elements_dep, gst_check_dep])

foreach backend, suite : {'cpu': 'presets', 'fused': 'gpu', 'cufft': 'gpu'}
  test('presets-' + backend, parity_test,
    env: no_plugins_env + {
      'GPUSPECTROGRAM_TEST_BACKEND': backend,
      'GPUSPECTROGRAM_TEST_FIXTURES': meson.current_source_dir() / 'fixtures',
    },
    suite: suite, timeout: 600)
endforeach
