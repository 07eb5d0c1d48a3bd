view_needs = [
  dependency('pangocairo', required: get_option('view')),
  dependency('gstreamer-video-1.0', version: gst_version, required: get_option('view')),
]
have_view = view_needs[0].found() and view_needs[1].found()
if not have_view
  subdir_done()
endif
view_needs += [gst_base_dep, lib_dep]

view_lib = static_library('view',
  'draw.c',
  'axis.c',
  'colormap.c',
  'columns.c',
  'gstspectrogramview.c',
  'history.c',
  'overview.c',
  'pen.c',
  'picture.c',
  'properties.c',
  'range.c',
  'scene.c',
  'spectrum.c',
  'statistics.c',
  'ticks.c',
  'values.c',
  'video.c',
  'waterfall.c',
  c_args: vector_args,
  c_pch: gst_pch,
  dependencies: view_needs)
view_dep = declare_dependency(link_with: view_lib, dependencies: view_needs)

view_plugin = shared_module('gstspectrogramview', 'plugin.c',
  dependencies: view_dep,
  link_args: plugin_link_args,
  install: true,
  install_dir: plugins_install_dir)
