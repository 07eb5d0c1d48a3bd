project('gpuspectrogram', 'c',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>= 0.61',
  default_options: ['c_std=c11', 'cpp_std=c++17', 'warning_level=2', 'buildtype=release',
    'b_pch=false'])

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', '-fvisibility=hidden', '-Wno-unused-parameter', '-Wshadow',
  '-Wmissing-prototypes', '-Wvla', language: 'c')

gst_version = '>= 1.20'
glib_dep = [dependency('glib-2.0'), dependency('gobject-2.0')]
needs_gst = not get_option('wheel')
gst_dep = dependency('gstreamer-1.0', version: gst_version, required: needs_gst)
gst_base_dep = dependency('gstreamer-base-1.0', version: gst_version, required: needs_gst)
gst_audio_dep = dependency('gstreamer-audio-1.0', version: gst_version, required: needs_gst)
gst_app_dep = dependency('gstreamer-app-1.0', version: gst_version, required: needs_gst)
math_dep = cc.find_library('m')
threads_dep = dependency('threads')

config = configuration_data()
config.set_quoted('PACKAGE', meson.project_name())
config.set_quoted('ORIGIN', 'The gpuspectrogram authors')
config.set_quoted('VERSION', meson.project_version())
configure_file(output: 'config.h', configuration: config)

# Headers are included by their path from the project's root.
root_include = include_directories('.')
gst_pch = meson.project_source_root() / 'gst/precompiled/gstreamer.h'

# Plugins go where GStreamer looks. It scans its own folder and one for each user, but nothing
# under the default prefix.
plugins_install_dir = get_option('plugins_dir')
if plugins_install_dir == '' and not get_option('wheel')
  if get_option('prefix') == '/usr/local'
    plugins_install_dir = gst_dep.get_variable(pkgconfig: 'pluginsdir')
  elif get_option('prefix').endswith('/.local')
    plugins_install_dir = 'share/gstreamer-1.0/plugins'
  else
    plugins_install_dir = get_option('libdir') / 'gstreamer-1.0'
  endif
endif

# Libraries that only we load lie in a folder of their own. What is installed finds that from its own
# place, so that a prefix can move, and otherwise by its full path.
private_dir = get_option('prefix') / get_option('libdir') / meson.project_name()
private_rpath = {}
ways_to_private_dir = []
foreach name, folder : {'bin': get_option('bindir'), 'lib': get_option('libdir'), 'plugins': plugins_install_dir}
  way = run_command('realpath', '-ms', '--relative-to', get_option('prefix') / folder, private_dir,
    check: true).stdout().strip()
  ways_to_private_dir += way
  private_rpath += {name: '$ORIGIN/@0@:@1@'.format(way, private_dir)}
endforeach

subdir('engine')
subdir('engine/cpu')
subdir('cuda')
subdir('io')
subdir('io/reader')
subdir('io/ffmpeg')
subdir('io/stored')
subdir('engine/run')
subdir('api')
subdir('python')
if get_option('wheel')
  subdir_done()
endif

summary('Plugins install to', get_option('prefix') / plugins_install_dir)

plugin_build_dirs = [meson.project_build_root() / 'gst/elements',
  meson.project_build_root() / 'gst/view']
devenv = environment()
devenv.prepend('GST_PLUGIN_PATH', plugin_build_dirs)
devenv.set('GST_REGISTRY', meson.project_build_root() / 'registry.bin')
devenv.prepend('PYTHONPATH', meson.project_build_root() / 'python')
meson.add_devenv(devenv)

subdir('gst/lib')
subdir('gst/elements')
subdir('gst/view')
subdir('cli')
subdir('pipelines')

gst_check_dep = dependency('gstreamer-check-1.0', version: gst_version,
  required: get_option('tests'))
if gst_check_dep.found()
  subdir('tests')
  subdir('bench')
endif
