engine_sources += files(
  'builder.c',
  'espresso/espresso.c',
  'espresso/json.c',
  'espresso/layers.c',
  'espresso/weights.c',
  'files.c',
  'formats.c',
  'ncnn/arithmetic.c',
  'ncnn/expression.c',
  'ncnn/keys.c',
  'ncnn/layout.c',
  'ncnn/mud.c',
  'ncnn/ncnn.c',
  'ncnn/npu.c',
  'ncnn/weights.c',
  'ncnn/window.c',
  'numbers.c',
  'rearrange.c',
)

subdir('onnx')
subdir('tflite')
