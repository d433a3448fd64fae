engine_sources += files(
  'face.c',
  'layout.c',
  'motion.c',
  'rank.c',
  'scaler.c',
  'scene.c',
  'suppress.c',
  'taps.c',
  'tracker.c',
  'view.c',
)
