gst_tests += [
  'meta/fields',
  'meta/meta',
]
