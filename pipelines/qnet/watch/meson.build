qnet_sources += files(
  'camera.c',
  'display.c',
  'elements.c',
  'player.c',
  'still.c',
  'view.c',
)
