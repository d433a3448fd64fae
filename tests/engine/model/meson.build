model_env = test_env
# tests/gst makes a locale with a decimal comma.
model_env.set('LOCPATH', meson.project_build_root() / 'tests/gst')

foreach name : ['cards', 'detectors', 'heads', 'loading']
  test(name,
    executable('test-' + name, name + '.c',
      c_args: '-DFIXTURES="@0@"'.format(meson.current_source_dir() / 'version-1'),
      link_with: pictures_lib,
      dependencies: [engine_dep, support_dep],
    ),
    env: model_env,
    protocol: 'tap',
    suite: 'engine',
    timeout: 900,
  )
endforeach
