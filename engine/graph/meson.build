engine_sources += files(
  'graph.c',
  'grid.c',
)
