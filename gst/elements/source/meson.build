# The reader with GStreamer's decoders behind it. It registers none of the plugin's types, so a
# program can link it and also load the plugin.
source_needs = [
  reader_dep,
  gst_app_dep,
  gst_audio_dep,
  gst_base_dep,
  gst_dep,
  dependency('gstreamer-pbutils-1.0', version: gst_version),
]
source_dep = declare_dependency(
  link_with: static_library('source', 'autoplug.c', 'container.c', 'decoding.c',
    'formats.c', 'losses.c', 'mp4.c', 'open.c', 'opus-track.c', 'own-threads.c',
    dependencies: source_needs),
  dependencies: source_needs)
