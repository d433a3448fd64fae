engine_sources += files(
  'calibration.c',
  'runner.c',
)
