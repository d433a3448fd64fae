plugin_sources += files(
  'element.c',
)
