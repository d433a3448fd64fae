gst_tests += [
  'frame/moves',
  'frame/pixels',
]
