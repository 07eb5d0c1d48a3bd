robustness = executable('test-robustness',
  'card.c', 'checker.c', 'churn.c', 'draw.c', 'driver.c', 'faults.c', 'limits.c', 'long.c',
  'loop.c', 'main.c', 'memory.c', 'property.c', 'injector.c', 'streams.c',
  c_pch: gst_pch,
  dependencies: rig_dep)

on_cpu = no_plugins_env + {'GPUSPECTROGRAM_TEST_BACKEND': 'cpu'}
on_gpu = no_plugins_env + {'GPUSPECTROGRAM_TEST_BACKEND': 'gpu'}
on_double = on_gpu + {'GPUSPECTROGRAM_TEST_DOUBLE': '1'}

# The full size of these is for a GPU, so the thorough run leaves it to the suite `soak`.
small = {'GPUSPECTROGRAM_TEST_THOROUGH': '0'}
foreach part : ['limits', 'long', 'churn', 'streams/cpu']
  test(part.split('/')[0] + '-cpu', robustness, args: ['-r', '/' + part],
    suite: 'robustness', env: on_cpu + small, timeout: 900, protocol: 'tap')
endforeach
foreach part : ['limits', 'long', 'churn', 'streams/gpu', 'card']
  test(part.split('/')[0] + '-double', robustness, args: ['-r', '/' + part],
    suite: 'robustness', env: on_double + small, timeout: 900, protocol: 'tap')
endforeach
test('faults-double', robustness, args: ['-r', '/faults'],
  suite: 'robustness', env: on_double, timeout: 900, protocol: 'tap')
foreach name, env : {'cpu': on_cpu, 'double': on_double}
  test('property-' + name, robustness, args: ['-r', '/property'],
    suite: ['robustness', 'threads'], env: env, timeout: 900, protocol: 'tap')
endforeach
# GStreamer itself leaks the tracer's factory, so LeakSanitizer checks the runs above instead.
test('property-leaks', robustness, args: ['-r', '/property'], suite: 'robustness', timeout: 900,
  env: element_env + {'GST_TRACERS': 'leaks', 'LSAN_OPTIONS': 'detect_leaks=0',
    'GPUSPECTROGRAM_TEST_SEED': '1000',
    'GPUSPECTROGRAM_TEST_BACKEND': 'gpu', 'GPUSPECTROGRAM_TEST_DOUBLE': '1'}, protocol: 'tap')

test('faults-gpu', robustness, args: ['-r', '/faults'], suite: 'gpu', env: on_gpu, timeout: 300,
  protocol: 'tap')
foreach backend : ['gpu', 'cufft']
  test('property-' + backend, robustness, args: ['-r', '/property'],
    suite: 'gpu', env: on_gpu + {'GPUSPECTROGRAM_TEST_BACKEND': backend}, timeout: 300,
    protocol: 'tap')
endforeach

# These fill the card or read its free memory, so they need it to themselves.
foreach part : ['limits', 'long', 'card', 'streams', 'churn']
  test('soak-' + part, robustness, args: ['-r', '/' + part],
    suite: 'soak', env: on_gpu + {'GPUSPECTROGRAM_TEST_THOROUGH': '1'},
    is_parallel: false, priority: lone_test, timeout: 600, protocol: 'tap')
endforeach
