plugin_sources += files(
  'cover.c',
  'element.c',
  'history.c',
  'settings.c',
)
