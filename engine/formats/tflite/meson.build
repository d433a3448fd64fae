engine_sources += files(
  'flatbuffer.c',
  'layers.c',
  'names.c',
  'tensor.c',
  'tflite.c',
  'weighted.c',
)
