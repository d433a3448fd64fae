qnet_sources = files(
  'command.c',
  'inputs.c',
  'main.c',
  'properties.c',
)

qnet_exe = executable('qnet', qnet_sources,
  dependencies: [qnet_dep, m_dep, gio_dep, json_dep, gst_dep, gst_video_dep],
  # The loader knows /usr; under any other prefix it must be told where libqnet is.
  install_rpath: get_option('prefix') == '/usr' ? '' : get_option('prefix') / get_option('libdir'),
  install: true,
)
