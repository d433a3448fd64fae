samples_dep = declare_dependency(
  link_with: static_library('samples',
    'flat_writer.c', 'onnx_sample.c', 'samples.c', 'tflite_sample.c', onnx_schema[1],
    dependencies: engine_dep,
  ),
  include_directories: '.',
)
harness = static_library('formats-harness', 'harness.c', dependencies: engine_dep)

formats_env = comma_locale_env
formats_env.set('QNET_EXE', qnet_exe.full_path())

foreach name, extra_sources : {
  'awnn': ['literal.c'], 'espresso': [], 'files': [], 'ncnn': [], 'onnx': [onnx_schema[1]],
  'tflite': [],
}
  test('formats-' + name,
    executable('test-' + name, 'test_@0@.c'.format(name), extra_sources,
      link_with: harness,
      dependencies: [engine_dep, samples_dep, support_dep],
    ),
    env: formats_env,
    suite: 'formats',
    timeout: 900,
  )
endforeach

# It reports a skip unless the first python3 on the path has the ncnn package.
test('ncnn-cross-check', find_program('check_ncnn.py'),
  depends: qnet_exe,
  env: formats_env,
  suite: 'formats',
  timeout: 900,
)
