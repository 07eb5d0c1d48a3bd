foreach name, suites : {'kernels': ['cpu'], 'workers': ['cpu', 'threads']}
  test('cpu-' + name,
    executable('test-cpu-' + name, name + '.c', dependencies: [engine_dep, gst_check_dep]),
    suite: suites, timeout: 600, protocol: 'tap')
endforeach
