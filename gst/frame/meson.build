plugin_sources += files(
  'camera.c',
  'caps.c',
  'element.c',
  'people.c',
  'shot.c',
)
