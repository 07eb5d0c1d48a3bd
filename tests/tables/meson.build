test('tables',
  executable('test-tables', 'calibration.c', 'main.c', 'npy.c', dependencies: analysis_dep),
  suite: 'analysis', timeout: 300)
