engine_sources += files(
  'face.c',
  'rank.c',
)
