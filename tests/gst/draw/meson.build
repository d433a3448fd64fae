gst_tests += [
  'draw/overlay',
]
