qnet_sources = files(
  'audit.c',
  'batch.c',
  'camera.c',
  'command.c',
  'containers.c',
  'copy.c',
  'crops.c',
  'destination.c',
  'detect.c',
  'draft.c',
  'exif.c',
  'frames.c',
  'inputs.c',
  'job.c',
  'jpeg.c',
  'main.c',
  'mp4.c',
  'names.c',
  'pads.c',
  'picture.c',
  'pipeline.c',
  'progress.c',
  'properties.c',
  'quirks.c',
  'reader.c',
  'records.c',
  'redact.c',
  'spool.c',
  'tags.c',
  'truncation.c',
  'watch.c',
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
  dependencies: [gst_common_dep, cairo_dep, gio_dep, json_dep],
  install_rpath: library_rpath,
  install: true,
)

install_man('qnet.1')
