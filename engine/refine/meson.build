engine_sources += files(
  'measure.c',
  'network.c',
  'refiner.c',
  'steady.c',
)
