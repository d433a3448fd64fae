gst_common_sources += files(
  'json.c',
  'meta.c',
  'transform.c',
)
