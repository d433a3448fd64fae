gst_check_dep = dependency('gstreamer-check-1.0')
gst_test_deps = [gst_common_dep, gst_analytics_dep, gst_check_dep, support_dep]

gst_support_dep = declare_dependency(
  link_with: static_library('gst-support',
    'support/picture.c', 'support/shuffle.c', 'support/support.c',
    dependencies: gst_test_deps,
  ),
  sources: get_option('b_sanitize') == 'thread' ? files('support/tsan-glib.c') : [],
  include_directories: 'support',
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

# Each folder adds its programs' paths.
gst_tests = ['endurance']
foreach part : ['meta', 'draw', 'detect', 'frame', 'redact']
  subdir(part)
endforeach

foreach path : gst_tests
  name = path.replace('/', '-')
  test(name, executable('test-' + name, path + '.c', dependencies: gst_support_dep),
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
      executable('test-detect-display', 'detect/display.c', dependencies: gst_support_dep)],
    env: test_env,
    depends: gstqnet,
    protocol: 'tap',
    suite: 'gst',
    timeout: 600,
  )
endif
