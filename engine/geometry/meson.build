engine_sources += files(
  'face.c',
  'neighbours.c',
  'rank.c',
)
