qnet_sources += files(
  'command.c',
  'properties.c',
)
