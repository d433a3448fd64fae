foreach name, timeout : {'tracker': 600, 'crowd': 120}
  test(name,
    executable('test-' + name, name + '.c',
      link_with: pictures_lib,
      dependencies: [engine_dep, support_dep],
    ),
    env: test_env,
    protocol: 'tap',
    suite: 'engine',
    timeout: timeout,
  )
endforeach
