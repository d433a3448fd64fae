sketch_lib = static_library('sketch', 'sketch.c', dependencies: engine_dep)

foreach name : ['sized', 'conformance', 'reference', 'simplify']
  test('graph-' + name,
    executable('test-' + name, 'test_@0@.c'.format(name), onnx_schema[1],
      link_with: sketch_lib,
      dependencies: engine_dep,
    ),
    env: test_env,
    suite: 'graph',
    timeout: 300,
  )
endforeach
