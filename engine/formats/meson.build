engine_sources += files(
  'builder.c',
  'files.c',
  'numbers.c',
)
