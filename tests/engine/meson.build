comma_locale_env = test_env
# tests/gst makes a locale with a decimal comma.
comma_locale_env.set('LOCPATH', meson.project_build_root() / 'tests/gst')

foreach part : ['kernels', 'graph', 'formats', 'runtime', 'model', 'image', 'detect', 'track', 'refine', 'visit', 'cover']
  subdir(part)
endforeach

test('arguments',
  executable('test-arguments', 'arguments.c', dependencies: qnet_dep),
  env: test_env,
  protocol: 'tap',
  suite: 'engine',
)
