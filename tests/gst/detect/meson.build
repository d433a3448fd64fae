gst_tests += [
  'detect/clips',
  'detect/events',
  'detect/finder',
  'detect/frames',
  'detect/live',
  'detect/negotiation',
  'detect/refinement',
  'detect/reports',
  'detect/settings',
  'detect/threads',
]
