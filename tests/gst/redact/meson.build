gst_tests += [
  'redact/pixels',
  'redact/stream',
]
