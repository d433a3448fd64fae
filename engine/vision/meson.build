engine_sources += files(
  'face.c',
  'layout.c',
  'motion.c',
  'rank.c',
  'scene.c',
  'tracker.c',
)
