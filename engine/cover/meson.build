engine_sources += files(
  'mask.c',
  'paint.c',
  'samples.c',
)
