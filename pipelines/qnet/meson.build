qnet_sources = files(
  'command.c',
  'exif.c',
  'frames.c',
  'inputs.c',
  'main.c',
  'picture.c',
  'pipeline.c',
  'properties.c',
  'reader.c',
)

qnet_exe = executable('qnet', qnet_sources,
  c_args: '-DQNET_PLUGIN_DIR="@0@"'.format(
    get_option('prefix') / get_option('libdir') / 'gstreamer-1.0'),
  dependencies: [qnet_dep, m_dep, gio_dep, json_dep, gst_dep, gst_video_dep],
  # The loader knows /usr; under any other prefix it must be told where libqnet is.
  install_rpath: get_option('prefix') == '/usr' ? '' : get_option('prefix') / get_option('libdir'),
  install: true,
)
