# Tests link the report, to run it on the CUDA test double.
check_needs = [engine_dep, gst_dep, json_dep, reader_dep]
check_lib = static_library('checkreport', 'check/report.c', 'check/report-text.c',
  'check/self-test.c',
  dependencies: check_needs)
check_dep = declare_dependency(link_with: check_lib, dependencies: check_needs)

command_sources = files(
  'arguments.c',
  'array.c',
  'check/main.c',
  'devices.c',
  'features.c',
  'levels.c',
  'levels-split.c',
  'live.c',
  'main.c',
  'manual.c',
  'microphone.c',
  'options.c',
  'picture/analysis.c',
  'picture/any-rate.c',
  'picture/sound.c',
  'picture/output.c',
  'picture/picture.c',
  'picture/writer.c',
  'pipeline.c',
  'pulseaudio.c',
  'split.c',
  'terminal.c',
)

install_data('gpuspectrogram.bash', rename: 'gpuspectrogram',
  install_dir: get_option('datadir') / 'bash-completion/completions')

batch_sources = files(
  'batch/inputs.c',
  'batch/list.c',
  'batch/main.c',
  'batch/manifest.c',
  'batch/output.c',
  'batch/signature.c',
  'batch/workers.c',
)
# Tests link this too, to run the command on the CUDA test double.
command_needs = [api_dep, check_dep, elements_dep, dependency('zlib')]
command_dep = declare_dependency(
  link_whole: static_library('command', command_sources, batch_sources,
    c_pch: gst_pch, dependencies: command_needs),
  dependencies: command_needs)
tools = [executable('gpuspectrogram', dependencies: command_dep,
  install: true,
  install_rpath: private_rpath['bin'])]

if meson.can_run_host_binaries()
  custom_target('gpuspectrogram.1', output: 'gpuspectrogram.1',
    command: [tools[0], '--manual'],
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man1')
endif
