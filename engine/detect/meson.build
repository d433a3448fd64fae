engine_sources += files(
  'detector.c',
  'fusion.c',
  'head.c',
  'leads.c',
  'networks.c',
  'passes.c',
  'pyramid.c',
  'regions.c',
  'suppress.c',
  'sweep.c',
  'tiles.c',
  'viewer.c',
)
