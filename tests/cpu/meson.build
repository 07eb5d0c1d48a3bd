foreach name : ['kernels', 'workers']
  test('cpu-' + name,
    executable('test-cpu-' + name, name + '.c', dependencies: [cpu_dep, gst_check_dep]),
    suite: 'cpu', timeout: 600)
endforeach
