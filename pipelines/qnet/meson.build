qnet_sources = [files('main.c'), fetch_resources]
# Each folder adds its own libraries.
qnet_deps = [gst_common_dep, gst_pbutils_dep, gio_dep, json_dep]

subdir('common')
subdir('media')
subdir('batch')
subdir('plan')
subdir('review')
subdir('watch')
subdir('commands')

qnet_exe = executable('qnet', qnet_sources,
  c_args: '-DQNET_PLUGIN_DIR="@0@"'.format(
    get_option('prefix') / get_option('libdir') / 'gstreamer-1.0'),
  dependencies: qnet_deps,
  install_rpath: library_rpath,
  install: true,
)

install_man('qnet.1')
