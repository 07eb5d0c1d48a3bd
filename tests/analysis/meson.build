test('analysis',
  executable('test-analysis',
    'levels.c', 'main.c', 'plan.c', 'reference.c', 'refusals.c', 'settings.c', 'windows.c',
    dependencies: support_dep),
  suite: 'analysis', timeout: 300, protocol: 'tap')
