engine_sources += files(
  'auction.c',
  'motion.c',
  'patch.c',
  'scene.c',
  'tracker.c',
)
