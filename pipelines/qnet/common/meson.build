common_sources = files(
  'command.c',
  'elements.c',
  'properties.c',
)
qnet_sources += common_sources
