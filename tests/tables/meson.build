test('tables',
  executable('test-tables', 'calibration.c', 'main.c', 'npy.c', dependencies: tables_dep),
  suite: 'analysis', timeout: 300, protocol: 'tap')
