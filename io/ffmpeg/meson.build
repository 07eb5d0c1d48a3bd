ffmpeg_module = []
if have_ffmpeg
  ffmpeg_module = shared_module(ffmpeg_module_name, 'container.c', 'demuxer.c', 'mp4.c', 'reader.c',
    dependencies: [reader_dep, ffmpeg_deps],
    install: true,
    install_dir: get_option('wheel')
      ? import('python').find_installation().get_install_dir(pure: false) / 'gpuspectrogram'
      : private_dir)
endif
