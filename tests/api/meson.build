test_api = executable('test-api', 'api.c', dependencies: [api_dep, support_dep])
test('api-cpu', test_api, suite: ['api', 'threads'], timeout: 300)
foreach backend : ['fused', 'cufft']
  on_gpu = {'GPUSPECTROGRAM_TEST_BACKEND': backend}
  test('api-double-' + backend, test_api, env: on_gpu + {'GPUSPECTROGRAM_TEST_DOUBLE': '1'},
    suite: 'api', timeout: 300)
  test('api-' + backend, test_api, env: on_gpu, suite: 'gpu', timeout: 300)
endforeach

# The example is built as an application is, with the public header and the shared library alone.
test('api-example', executable('example-analyzer', '../../api/example.c',
  dependencies: [api_shared_dep, math_dep]), suite: 'api')
