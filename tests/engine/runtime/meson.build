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

test('runtime-affinity',
  executable('test-affinity', 'affinity.c',
    c_args: '-DPLUGIN_PATH="@0@"'.format(gstqnet.full_path()),
    dependencies: [glib_dep, dependency('dl')],
  ),
  depends: gstqnet,
  env: test_env,
  protocol: 'tap',
  suite: 'engine',
)
