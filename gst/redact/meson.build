plugin_sources += files(
  'cover.c',
  'element.c',
  'settings.c',
  'trails.c',
)
