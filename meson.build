project('qnet', 'c',
  version: '0.2.0',
  license: 'LGPL-2.1-or-later',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu11', 'warning_level=2', 'optimization=3', 'debug=true'],
)

cc = meson.get_compiler('c')

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DQNET_VERSION="@0@"'.format(meson.project_version()),
  # A fused multiply-add rounds differently, and results must not depend on the processor.
  '-ffp-contract=off',
  '-fno-math-errno',
  cc.get_supported_arguments(
    '-Wmissing-prototypes', '-Wshadow', '-Wvla', '-Wno-unused-parameter',
    '-Wno-missing-field-initializers',
  ),
  language: 'c',
)

m_dep = cc.find_library('m')
glib_dep = dependency('glib-2.0', version: '>= 2.74')
gio_dep = dependency('gio-2.0')
json_dep = dependency('json-glib-1.0')
protobuf_dep = dependency('libprotobuf-c')
threads_dep = dependency('threads')
cairo_dep = dependency('cairo')
gst_dep = dependency('gstreamer-1.0', version: '>= 1.22')
gst_base_dep = dependency('gstreamer-base-1.0')
gst_video_dep = dependency('gstreamer-video-1.0')
gst_pbutils_dep = dependency('gstreamer-pbutils-1.0')

# The loader knows /usr; under any other prefix it must be told where libqnet is.
library_rpath = get_option('prefix') == '/usr' ? '' : get_option('prefix') / get_option('libdir')

subdir('models')
subdir('engine')
subdir('gst')
subdir('pipelines')
if get_option('tests')
  subdir('tests')
endif
