gst_common_sources += files(
  'modes.c',
  'video.c',
)
