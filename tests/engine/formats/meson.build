samples_dep = declare_dependency(
  link_with: static_library('samples', 'samples.c', dependencies: glib_dep),
  include_directories: '.',
)
harness = static_library('formats-harness', 'harness.c', dependencies: engine_dep)

foreach name, extra_sources : {'awnn': ['literal.c'], 'espresso': [], 'files': [], 'ncnn': []}
  test('formats-' + name,
    executable('test-' + name, 'test_@0@.c'.format(name), extra_sources,
      link_with: harness,
      dependencies: [engine_dep, samples_dep, support_dep],
    ),
    env: test_env,
    suite: 'formats',
    timeout: 900,
  )
endforeach

# It reports a skip unless the first python3 on the path has the ncnn package.
cross_check_env = test_env
cross_check_env.set('QNET_EXE', qnet_exe.full_path())
test('ncnn-cross-check', find_program('check_ncnn.py'),
  depends: qnet_exe,
  env: cross_check_env,
  suite: 'formats',
  timeout: 900,
)
