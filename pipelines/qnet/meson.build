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

# The commands that work on models.
qnet_sources += files(
  'bench-shapes.c',
  'bench.c',
  'calibrate.c',
  'inspect.c',
  'models.c',
  'npy.c',
  'run.c',
  'subject.c',
)
qnet_sources += fetch_resources

qnet_exe = executable('qnet', qnet_sources,
  c_args: '-DQNET_PLUGIN_DIR="@0@"'.format(
    get_option('prefix') / get_option('libdir') / 'gstreamer-1.0'),
  dependencies: [qnet_dep, m_dep, gio_dep, json_dep, gst_dep, gst_video_dep],
  install_rpath: library_rpath,
  install: true,
)
