plugin_sources += files(
  'canvas.c',
  'details.c',
  'draw.c',
  'labels.c',
  'scene.c',
  'stamps.c',
  'style.c',
)
