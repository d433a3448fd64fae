gst_tests += [
  'detect/clips',
  'detect/frames',
  'detect/live',
  'detect/negotiation',
  'detect/reports',
  'detect/settings',
  'detect/threads',
]
