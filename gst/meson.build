# What the elements share with the qnet command and the tests.
gst_common_sources = []
plugin_sources = files('plugin.c')

subdir('video')
subdir('meta')
subdir('draw')
subdir('detect')
subdir('frame')
subdir('json')
subdir('overlay')
subdir('redact')

gst_common_lib = static_library('gstqnet-common', gst_common_sources,
  dependencies: [qnet_dep, gst_video_dep, m_dep],
  gnu_symbol_visibility: 'hidden',
)

gst_common_dep = declare_dependency(
  link_with: gst_common_lib,
  include_directories: '.',
  dependencies: [qnet_dep, gst_dep, gst_base_dep, gst_video_dep, m_dep],
)

gst_analytics_dep = dependency('gstreamer-analytics-1.0', required: false)
if gst_analytics_dep.found()
  gst_analytics_dep = declare_dependency(
    compile_args: '-DHAVE_GST_ANALYTICS',
    dependencies: gst_analytics_dep,
  )
endif

gstqnet = shared_module('gstqnet', plugin_sources,
  dependencies: [gst_common_dep, gst_analytics_dep, cairo_dep],
  gnu_symbol_visibility: 'hidden',
  install_rpath: library_rpath,
  install: true,
  install_dir: get_option('libdir') / 'gstreamer-1.0',
)

# Meson itself puts the folders of installed programs on the path of `meson devenv`.
devenv = environment()
devenv.prepend('GST_PLUGIN_PATH', meson.current_build_dir())
meson.add_devenv(devenv)
