read_recordings = executable('read-recordings', 'read-recordings.c', dependencies: reader_dep)
fuzz_headers = executable('fuzz-headers', 'fuzz-headers.c', dependencies: reader_dep)

reader_env = {
  'READ_RECORDINGS': read_recordings.full_path(),
  'FFMPEG_MODULE': have_ffmpeg ? ffmpeg_module.full_path() : '',
  'INSTALLED_FFMPEG_MODULE': private_dir / 'lib' + ffmpeg_module_name + '.so',
  'FUZZ_HEADERS': fuzz_headers.full_path(),
  'GST_REGISTRY': element_env['GST_REGISTRY'],
  'GST_PLUGIN_PATH': '',
  'GST_PLUGIN_PATH_1_0': '',
  'OPENBLAS_NUM_THREADS': '1',
  'PYTHONDONTWRITEBYTECODE': '1',
}

foreach name : ['arrays', 'files', 'folders', 'fuzz', 'jumps', 'losses', 'matrix', 'module', 'radio', 'recorders']
  test('reader-' + name, test_python, suite: 'reader',
    args: [tap, files('test_@0@.py'.format(name))],
    env: reader_env,
    depends: [read_recordings, fuzz_headers, ffmpeg_module],
    timeout: 1800, protocol: 'tap')
endforeach

test('recordingsrc', executable('test-recordingsrc', 'element.c', dependencies: [rig_dep, gst_app_dep]),
  suite: ['reader', 'threads'], env: reader_env, timeout: 600, priority: 1, protocol: 'tap')
