common_sources = files(
  'command.c',
  'properties.c',
)
qnet_sources += common_sources
