gst_common_sources += files(
  'fields.c',
  'json.c',
  'meta.c',
  'transform.c',
  'visits.c',
)
