engine_sources += files(
  'crop.c',
  'layout.c',
  'scaler.c',
  'taps.c',
  'thumbnail.c',
  'view.c',
  'zoom.c',
)
