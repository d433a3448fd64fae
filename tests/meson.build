test_env = environment()
test_env.prepend('GST_PLUGIN_PATH', meson.project_build_root() / 'gst')
test_env.set('GST_REGISTRY', meson.current_build_dir() / 'registry.bin')
test_env.set('QNET_TEST_DEFAULT_MODEL', default_model)

if get_option('b_sanitize') != 'none'
  # Python and GStreamer's plugin scanner load the plugin without being sanitised themselves.
  # And up to GCC 13 the leak check can misplace a plugin's thread-local storage, and crash on it.
  test_env.set('ASAN_OPTIONS',
               'verify_asan_link_order=0:allocator_may_return_null=1:intercept_tls_get_addr=0')
  # Were it first loaded for the sanitiser, other plugins would get a mix of two allocators.
  test_env.set('LD_PRELOAD', 'libstdc++.so.6')
  # GLib has no frame pointers, so only the slow unwinder sees who called it.
  test_env.set('LSAN_OPTIONS', ':'.join([
    'fast_unwind_on_malloc=0', 'malloc_context_size=12', 'print_suppressions=0',
    'suppressions="@0@"'.format(meson.current_source_dir() / 'support/leaks.supp'),
  ]))
  test_env.set('UBSAN_OPTIONS', 'halt_on_error=1:print_stacktrace=1')
  test_env.set('G_SLICE', 'always-malloc')
endif

# Debian's own Python is the one that has PyGObject.
test_python = find_program('/usr/bin/python3', 'python3')
python_tests = []

subdir('support')
subdir('engine')
subdir('gst')
subdir('bench')

if not get_option('command')
  subdir_done()
endif

subdir('pipelines')
subdir('models')
subdir('packaging')
subdir('docs')
subdir('interface')
subdir('fuzz')

foreach script : python_tests
  test(import('fs').stem(script).substring(5), test_python,
    args: [script, '-v'],
    depends: [qnet_exe, gstqnet, mock_camera, mock_memory, camera_app, find_faces],
    env: python_env,
    suite: 'cli',
    timeout: 1800,
  )
endforeach
