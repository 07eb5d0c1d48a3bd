test_engine = executable('test-engine', 'main.c', 'clips.c', 'runs.c', 'small-cards.c', 'stream.c',
  dependencies: support_dep)

test('engine-cpu', test_engine, suite: 'engine', timeout: 300, protocol: 'tap')
foreach backend : ['fused', 'cufft']
  on_gpu = {'GPUSPECTROGRAM_TEST_BACKEND': backend}
  test('engine-double-' + backend, test_engine, env: on_gpu + {'GPUSPECTROGRAM_TEST_DOUBLE': '1'},
    suite: 'engine', timeout: 300, protocol: 'tap')
  test('engine-' + backend, test_engine, env: on_gpu, suite: 'gpu', timeout: 300, protocol: 'tap')
endforeach
