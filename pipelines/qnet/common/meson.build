qnet_sources += files(
  'command.c',
  'pads.c',
  'pipeline.c',
  'properties.c',
)
