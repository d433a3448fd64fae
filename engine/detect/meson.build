engine_sources += files(
  'detector.c',
  'head.c',
  'networks.c',
  'suppress.c',
)
