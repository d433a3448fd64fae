plugin_sources += files(
  'canvas.c',
  'draw.c',
  'style.c',
)
