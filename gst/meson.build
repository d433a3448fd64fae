# What the elements share with the qnet command and the tests.
gst_common_lib = static_library('gstqnet-common',
  'faces-json.c',
  'faces-meta.c',
  'faces-transform.c',
  'video.c',
  dependencies: [qnet_dep, gst_video_dep, m_dep],
  gnu_symbol_visibility: 'hidden',
)

gst_common_dep = declare_dependency(
  link_with: gst_common_lib,
  include_directories: '.',
  dependencies: [qnet_dep, gst_dep, gst_base_dep, gst_video_dep, m_dep],
)

gstqnet = shared_module('gstqnet',
  'canvas.c',
  'cover.c',
  'draw-style.c',
  'draw.c',
  'json-lines.c',
  'overlay.c',
  'plugin.c',
  'redact.c',
  'trails.c',
  dependencies: [gst_common_dep, cairo_dep],
  gnu_symbol_visibility: 'hidden',
  install_rpath: library_rpath,
  install: true,
  install_dir: get_option('libdir') / 'gstreamer-1.0',
)

# Meson itself puts the folders of installed programs on the path of `meson devenv`.
devenv = environment()
devenv.prepend('GST_PLUGIN_PATH', meson.current_build_dir())
meson.add_devenv(devenv)
