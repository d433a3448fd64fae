list_elements = executable('list-elements', 'list-elements.c', dependencies: gst_support_dep)

test('interface', test_python,
  args: [files('test_interface.py'), '-v'],
  env: python_env,
  depends: [gstqnet, list_elements, qnet_exe],
  suite: 'interface',
  timeout: 600,
)
