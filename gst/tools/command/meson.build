command_sources = files(
  'arguments.c',
  'array.c',
  'cancellation.c',
  'check.c',
  'complete.c',
  'features.c',
  'input.c',
  'levels.c',
  'live.c',
  'main.c',
  'manual.c',
  'nearest.c',
  'options.c',
  'picture/analysis.c',
  'picture/output.c',
  'picture/picture.c',
  'pipeline.c',
  'reading.c',
  'terminal.c',
)

install_data('gpuspectrogram.bash', rename: 'gpuspectrogram',
  install_dir: get_option('datadir') / 'bash-completion/completions')
