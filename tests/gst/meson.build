gst_check_dep = dependency('gstreamer-check-1.0')
gst_test_deps = [gst_common_dep, gst_analytics_dep, gst_check_dep, support_dep]

gst_support_dep = declare_dependency(
  link_with: static_library('gst-support', 'picture.c', 'shuffle.c', 'support.c',
    dependencies: gst_test_deps,
  ),
  sources: get_option('b_sanitize') == 'thread' ? files('tsan-glib.c') : [],
  include_directories: '.',
  dependencies: gst_test_deps,
)

# For the test of JSON under a decimal comma, which skips without it.
localedef = find_program('localedef', required: false)
if localedef.found()
  run_command(localedef, '-i', 'de_DE', '-f', 'ISO-8859-1',
    meson.current_build_dir() / 'de_DE.ISO-8859-1',
    check: false,
  )
endif

gst_tests = [
  'detect-clips',
  'detect-frames',
  'detect-live',
  'detect-negotiation',
  'detect-reports',
  'detect-settings',
  'detect-threads',
  'endurance',
  'faces-meta',
  'overlay',
  'redact-pixels',
  'redact-stream',
]

foreach name : gst_tests
  test(name, executable('test-' + name, name + '.c', dependencies: gst_support_dep),
    env: test_env,
    depends: gstqnet,
    protocol: 'tap',
    suite: 'gst',
    timeout: 600,
  )
endforeach

xvfb_run = find_program('xvfb-run', required: false)
if xvfb_run.found()
  test('detect-display', xvfb_run,
    args: ['-a', '-s', '-screen 0 640x640x24',
      executable('test-detect-display', 'detect-display.c', dependencies: gst_support_dep)],
    env: test_env,
    depends: gstqnet,
    protocol: 'tap',
    suite: 'gst',
    timeout: 600,
  )
endif

python_env = test_env
python_env.set('QNET_BUILD_DIR', meson.project_build_root())
python_env.set('PYTHONPATH', meson.project_source_root() / 'tests/cli')
python_env.set('PYTHONDONTWRITEBYTECODE', '1')

# Debian's own Python is the one that has PyGObject.
test_python = find_program('/usr/bin/python3', 'python3')

test('examples', test_python,
  args: [files('test_examples.py'), '-v'],
  env: python_env,
  depends: [gstqnet, camera_app, find_faces],
  suite: 'gst',
  timeout: 600,
)
