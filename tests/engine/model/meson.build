foreach name : ['cards', 'detectors', 'heads', 'loading']
  test(name,
    executable('test-' + name, name + '.c',
      c_args: '-DFIXTURES="@0@"'.format(meson.current_source_dir() / 'version-1'),
      link_with: pictures_lib,
      dependencies: [engine_dep, support_dep],
    ),
    env: comma_locale_env,
    protocol: 'tap',
    suite: 'engine',
    timeout: 900,
  )
endforeach
