engine_sources += files(
  'shot.c',
  'visits.c',
)
