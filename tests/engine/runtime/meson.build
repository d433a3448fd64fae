networks_lib = static_library('networks', 'networks.c', dependencies: engine_dep)

foreach name : ['lowering', 'models', 'threads']
  test('runtime-' + name,
    executable('test-' + name, name + '.c', link_with: networks_lib, dependencies: engine_dep),
    env: test_env,
    protocol: 'tap',
    suite: 'engine',
    timeout: 900,
  )
endforeach
