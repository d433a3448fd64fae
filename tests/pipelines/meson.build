mock_camera = shared_module('gstmockcamera', 'support/mock-camera.c',
  dependencies: gst_dep,
)
mock_memory = shared_module('mock-memory', 'support/mock-memory.c',
  override_options: 'b_sanitize=none',
)

python_env = test_env
python_env.set('MOCK_CAMERA_PLUGIN', mock_camera.full_path())
python_env.set('MOCK_MEMORY_LIBRARY', mock_memory.full_path())
python_env.set('QNET_BUILD_DIR', meson.project_build_root())
python_env.set('QNET_EXE', qnet_exe.full_path())
python_env.set('PYTHONPATH', meson.current_source_dir() / 'support')
python_env.set('PYTHONDONTWRITEBYTECODE', '1')

foreach part : ['batch', 'commands', 'examples', 'media', 'plan', 'review']
  subdir(part)
endforeach
