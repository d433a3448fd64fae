kernel_checks = files('check_network.c', 'check_picture.c', 'checker.c')

test('kernels',
  executable('check-kernels', kernel_checks,
    include_directories: engine_inc,
    link_with: kernel_libs,
    dependencies: m_dep,
  ),
  protocol: 'tap',
  suite: 'engine',
  timeout: 600,
)
