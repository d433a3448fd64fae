gst_check_dep = dependency('gstreamer-check-1.0')
gst_test_deps = [gst_common_dep, gst_check_dep, support_dep]

gst_support_dep = declare_dependency(
  link_with: static_library('gst-support', 'picture.c', 'support.c', dependencies: gst_test_deps),
  include_directories: '.',
  dependencies: gst_test_deps,
)

gst_tests = [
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
