gst_common_sources += files(
  'modes.c',
  'orientation.c',
  'video.c',
)
