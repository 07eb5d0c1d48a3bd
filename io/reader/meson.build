ffmpeg_deps = [
  dependency('libavformat', version: '>= 58.76', required: get_option('ffmpeg')),
  dependency('libavcodec', required: get_option('ffmpeg')),
  dependency('libavutil', required: get_option('ffmpeg')),
]
have_ffmpeg = ffmpeg_deps[0].found() and ffmpeg_deps[1].found() and ffmpeg_deps[2].found()
summary('FFmpeg module', have_ffmpeg)

# The name holds the release, since the module shares the reader's structures. The loader looks in
# these folders, from its own file: those of a wheel, of a build folder and of an installation.
ffmpeg_module_name = 'gpuspectrogram-ffmpeg-' + meson.project_version()
ffmpeg_folders = ['.', '../io/ffmpeg', '../../io/ffmpeg'] + ways_to_private_dir + private_dir
if get_option('wheel')
  ffmpeg_folders = ['.']
endif
loader_config = configuration_data()
loader_config.set_quoted('MODULE_NAME', 'lib' + ffmpeg_module_name + '.so')
loader_config.set_quoted('MODULE_FOLDERS', have_ffmpeg ? ':'.join(ffmpeg_folders) : '')
loader_config.set_quoted('AVUTIL_NAME', 'libavutil.so.' + ffmpeg_deps[2].version().split('.')[0])
configure_file(output: 'ffmpeg-config.h', configuration: loader_config)

reader_needs = [
  analysis_dep,
  cc.find_library('dl'),
  threads_dep,
  json_dep,
  npy_dep,
  text_dep,
  dependency('sndfile'),
  dependency('libmpg123', version: '>= 1.27'),
  dependency('flac'),
  dependency('ogg'),
  dependency('opus'),
  dependency('vorbis'),
]
reader_sources = files(
  '../folders.c',
  'bytes.c',
  'endings.c',
  'ffmpeg-loader.c',
  'file.c',
  'flac.c',
  'folder.c',
  'lossy/mpeg.c',
  'lossy/ogg.c',
  'lossy/opus.c',
  'lossy/packets.c',
  'lossy/tags.c',
  'lossy/vorbis.c',
  'metadata.c',
  'name-time.c',
  'npy.c',
  'outline.c',
  'pcm/apple.c',
  'pcm/au.c',
  'pcm/chunks.c',
  'pcm/ircam.c',
  'pcm/layout.c',
  'pcm/pcm.c',
  'pcm/sphere.c',
  'pcm/wav.c',
  'reader.c',
  'sigmf.c',
  'sndfile-reader.c',
  'start.c',
  'tar.c',
  'times.c',
  'triggered.c',
)
reader_dep = declare_dependency(
  link_with: static_library('reader', reader_sources,
    include_directories: root_include,
    dependencies: reader_needs),
  include_directories: root_include,
  dependencies: reader_needs)
