engine_sources += files(
  'card.c',
  'convolution.c',
  'digest.c',
  'fields.c',
  'identify.c',
  'keys.c',
  'load.c',
  'mesh.c',
  'model.c',
  'offsets.c',
  'picture.c',
  'ranges.c',
  'registry.c',
  'shared.c',
  'survey.c',
  'weights.c',
)
engine_sources += model_resources
