qnet_sources += files(
  'camera.c',
  'display.c',
  'elements.c',
  'player.c',
  'quirks.c',
  'still.c',
  'view.c',
)
