engine_sources += files(
  'copy.c',
  'crop.c',
  'layout.c',
  'scaler.c',
  'scalers.c',
  'taps.c',
  'thumbnail.c',
  'view.c',
  'zoom.c',
)
