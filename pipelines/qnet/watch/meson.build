qnet_sources += files(
  'camera.c',
  'display.c',
  'player.c',
  'quirks.c',
  'still.c',
  'view.c',
)
