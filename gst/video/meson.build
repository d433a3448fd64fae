gst_common_sources += files(
  'video.c',
)
