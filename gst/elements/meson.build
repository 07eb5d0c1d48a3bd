elements_sources = files(
  'clip/format.c',
  'clip/gstspectrogramclip.c',
  'elements.c',
  'inverse/batches.c',
  'inverse/caps.c',
  'inverse/gstgpuistft.c',
  'meta-queue.c',
  'properties.c',
  'refusal.c',
  'report.c',
  'clipped.c',
  'sink/gstspectrogramsink.c',
  'source/gstrecordingsrc.c',
  'spectrogram/audio.c',
  'spectrogram/caps.c',
  'spectrogram/dropouts.c',
  'spectrogram/gstgpuspectrogram.c',
  'spectrogram/input.c',
  'spectrogram/memory.c',
  'spectrogram/output.c',
  'spectrogram/properties.c',
  'spectrogram/silence.c',
  'spectrogram/timeline.c',
  'spectrogram/utc.c',
  'spectrum/gstgpuspectrum.c',
  'spectrum/meter.c',
  'spectrum/windows.c',
  'stored/gstspectrogramsrc.c',
  'times/gstspectrogramtimes.c',
  'upstream.c',
)

elements_needs = [
  engine_dep,
  gst_audio_dep,
  gst_base_dep,
  gst_dep,
  lib_dep,
  results_dep,
  reader_dep,
  stored_dep,
  tables_dep,
]

# Tests link the elements statically; the plugin only adds the entry point.
elements_lib = static_library('elements', elements_sources,
  c_args: vector_args,
  c_pch: gst_pch,
  dependencies: elements_needs)
elements_dep = declare_dependency(link_with: elements_lib, dependencies: elements_needs)

# A plugin exports its two entry points and nothing else, whatever it is linked with.
plugin_link_args = ['-Wl,--version-script=' + meson.project_source_root() / 'gst/plugin-exports.map']

core_plugin = shared_module('gstgpuspectrogram', 'plugin.c',
  dependencies: elements_dep,
  link_args: plugin_link_args,
  install: true,
  install_dir: plugins_install_dir,
  install_rpath: private_rpath['plugins'])
