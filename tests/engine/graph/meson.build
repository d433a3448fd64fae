foreach name : ['conformance']
  test('graph-' + name,
    executable('test-' + name, 'test_@0@.c'.format(name), onnx_schema[1],
      dependencies: [engine_dep, support_dep],
    ),
    env: test_env,
    suite: 'graph',
    timeout: 300,
  )
endforeach
