cc.has_header('dlpack/dlpack.h', required: true)
lib_sources = files('info.c', 'memory.c', 'metas.c', 'tensor-input.c',
  '../../engine/plan/description.c', '../../engine/plan/rate.c',
  '../../engine/plan/setting-table.c')

# The plugins' loops over bins vectorise only with these, and distributions build at -O2.
vector_args = ['-ftree-vectorize', '-fno-trapping-math']

# The plugins carry a hidden copy, so that they need not find the applications' library.
lib_static = static_library('info', lib_sources, 'fields.c',
  include_directories: root_include,
  dependencies: [gst_dep, gst_audio_dep, math_dep])
lib_dep = declare_dependency(link_with: lib_static,
  include_directories: root_include,
  dependencies: [gst_dep, gst_audio_dep, math_dep])

lib_shared = shared_library('gpuspectrogram', lib_sources, 'introspection.c',
  c_args: '-DGPU_SPECTROGRAM_API=__attribute__ ((visibility ("default")))',
  include_directories: root_include,
  dependencies: [gst_dep, gst_audio_dep, math_dep],
  version: meson.project_version(),
  install: true)
# As an application sees it: #include <gpuspectrogram.h>
lib_shared_dep = declare_dependency(link_with: lib_shared,
  include_directories: include_directories('.'),
  dependencies: gst_dep)

install_headers('gpuspectrogram.h', subdir: 'gpuspectrogram')
import('pkgconfig').generate(lib_shared,
  description: 'Reads the output of the gpuspectrogram GStreamer element',
  subdirs: 'gpuspectrogram',
  requires: 'gstreamer-1.0')

# The scanner runs a program that links the library, and that program has no sanitizer runtime.
introspection_dep = dependency('gobject-introspection-1.0', required: get_option('introspection'))
typelib = []
if introspection_dep.found() and get_option('b_sanitize') == 'none'
  # As for the plugins, nothing is looked for under the default prefix.
  typelib = import('gnome').generate_gir(lib_shared,
    sources: ['gpuspectrogram.h', 'introspection.c'],
    namespace: 'GpuSpectrogram',
    nsversion: '1.0',
    identifier_prefix: 'GpuSpectrogram',
    symbol_prefix: 'gpu_spectrogram',
    includes: 'Gst-1.0',
    header: 'gpuspectrogram.h',
    export_packages: 'gpuspectrogram',
    extra_args: '--quiet',
    fatal_warnings: get_option('werror'),
    install: true,
    install_dir_typelib: get_option('prefix') == '/usr/local' \
      ? introspection_dep.get_variable(pkgconfig: 'typelibdir') \
      : get_option('libdir') / 'girepository-1.0')
endif
