foreach name, sources : {'api': 'api.c', 'arrays': ['arrays.c', 'trials.c'],
    'recordings': 'recordings.c', 'streams': ['streams.c', 'trials.c'],
    'inverse-streams': ['inverse-streams.c', 'trials.c'],
    'synthesis': ['synthesis.c', 'trials.c']}
  program = executable('test-' + name, sources, tsan_sources,
    dependencies: [api_dep, support_dep, gst_check_dep])
  test(name + '-cpu', program, suite: ['api', 'threads'], timeout: 300, protocol: 'tap')
  foreach backend : ['fused', 'cufft']
    on_gpu = {'GPUSPECTROGRAM_TEST_BACKEND': backend}
    test('@0@-double-@1@'.format(name, backend), program,
      env: on_gpu + {'GPUSPECTROGRAM_TEST_DOUBLE': '1'}, suite: 'api', timeout: 300,
      protocol: 'tap')
    test(name + '-' + backend, program, env: on_gpu, suite: 'gpu', timeout: 300, protocol: 'tap')
  endforeach
endforeach

# These are built as an application is, with the public header and the shared library alone.
test('api-example', one_case,
  args: executable('example-analyzer', '../../api/example.c',
    dependencies: [api_shared_dep, math_dep]),
  suite: 'api', protocol: 'tap')
extract_program = executable('extract', 'extract.c', dependencies: api_shared_dep)
