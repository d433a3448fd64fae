gst_tests += [
  'redact/detected',
  'redact/pixels',
  'redact/stream',
]
