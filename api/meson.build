api_sources = files('analyzer.c', 'call.c', 'extractor.c', 'periods.c', 'runner.c', 'settings.c',
  'stored.c', 'stream.c',
  'inverse-stream.c', 'synthesis.c')
api_needs = [engine_dep, reader_dep, results_dep, stored_dep, tables_dep]

# The Python package carries a hidden copy, so that it needs no installed library of ours.
api_dep = declare_dependency(
  link_with: static_library('api', api_sources, dependencies: api_needs),
  dependencies: api_needs)
if get_option('wheel')
  subdir_done()
endif

api_shared = shared_library('gpuspectrogram-analyzer', api_sources,
  c_args: '-DGPU_SPECTROGRAM_API=__attribute__ ((visibility ("default")))',
  dependencies: api_needs,
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  version: meson.project_version(),
  install: true,
  install_rpath: private_rpath['lib'])
# As an application sees it: #include <gpuspectrogram-analyzer.h>
api_shared_dep = declare_dependency(link_with: api_shared,
  include_directories: include_directories('.'),
  dependencies: glib_dep)

install_headers('gpuspectrogram-analyzer.h', subdir: 'gpuspectrogram')
import('pkgconfig').generate(
  name: 'gpuspectrogram-analyzer',
  description: 'Spectrograms of recordings and of audio in memory, on an NVIDIA GPU or the CPU',
  version: meson.project_version(),
  libraries: ['-L${libdir}', '-lgpuspectrogram-analyzer'],
  subdirs: 'gpuspectrogram',
  requires: 'glib-2.0')
