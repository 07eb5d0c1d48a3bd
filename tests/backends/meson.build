check_backends = executable('check-backends',
  'case.c', 'cases.c', 'cases-analysis.c', 'cases-extremes.c', 'cases-fused.c', 'cases-levels.c',
  'cases-resampling.c', 'main.c', 'guarded-job.c', 'trial.c',
  dependencies: support_dep)

test('backends-cpu', check_backends, args: '--backend=cpu', suite: 'backends', timeout: 900,
  protocol: 'tap')
test('backends-double', check_backends, args: ['--backend=gpu', '--quick'],
  env: {'GPUSPECTROGRAM_TEST_DOUBLE': '1'}, suite: 'backends', timeout: 900, protocol: 'tap')

# Planning is most of cuFFT's time, so the sweep of sizes runs beside the rest.
foreach name, args : {
  'fused': ['--backend=fused'],
  'cufft': ['--backend=cufft', '--match=^(?!sizes/)'],
  'cufft-sizes': ['--backend=cufft', '--match=^sizes/'],
}
  test('backends-' + name, check_backends, args: args, suite: 'gpu', timeout: 600, protocol: 'tap')
endforeach
