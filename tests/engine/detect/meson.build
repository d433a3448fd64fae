foreach name : ['detector', 'geometry', 'search']
  test(name,
    executable('test-' + name, name + '.c',
      link_with: pictures_lib,
      dependencies: [engine_dep, name == 'detector' ? allocations_dep : support_dep],
    ),
    env: test_env,
    protocol: 'tap',
    suite: 'engine',
    timeout: 600,
  )
endforeach
