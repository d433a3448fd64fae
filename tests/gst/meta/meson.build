gst_tests += [
  'meta/meta',
]
