onnx_schema = custom_target('onnx-schema',
  input: 'schema.proto',
  output: ['schema.pb-c.c', 'schema.pb-c.h'],
  command: [
    find_program('protoc-c', native: true),
    '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@', '@INPUT@',
  ],
)

engine_sources += onnx_schema
engine_sources += files(
  'external.c',
  'fused.c',
  'layers.c',
  'onnx.c',
  'quantised.c',
  'reader.c',
  'tensor.c',
  'weighted.c',
)
