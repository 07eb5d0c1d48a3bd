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
source_sources = files(
  'autoplug.c',
  'boxes.c',
  'container.c',
  'decoding.c',
  'ebml.c',
  'entry.c',
  'formats.c',
  'frames.c',
  'jump/counter.c',
  'jump/jump.c',
  'jump/walk-frames.c',
  'jump/walk-matroska.c',
  'jump/walk-mp4.c',
  'jump/walk-ts.c',
  'jump/walk.c',
  'losses.c',
  'mp4-pcm.c',
  'mp4-tables.c',
  'mp4.c',
  'open.c',
  'opus-track.c',
  'own-threads.c',
  'scan.c',
)
source_dep = declare_dependency(
  link_with: static_library('source', source_sources, dependencies: source_needs),
  dependencies: source_needs)
