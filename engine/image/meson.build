engine_sources += files(
  'layout.c',
  'scaler.c',
  'taps.c',
  'thumbnail.c',
  'view.c',
  'zoom.c',
)
