if not have_view
  subdir_done()
endif

players_tests = executable('players', 'audio-sink.c', 'players.c', font_leaks,
  dependencies: [view_dep, elements_dep, gst_check_dep])
test('players', players_tests, suite: 'players', timeout: 600,
  env: registry_env, priority: long_test, protocol: 'tap')
