# Debian's own Python is the one that has PyGObject.
cli_python = find_program('/usr/bin/python3', 'python3')

mock_camera = shared_module('gstmockcamera', 'mock-camera.c',
  dependencies: gst_dep,
)

cli_env = test_env
cli_env.set('MOCK_CAMERA_PLUGIN', mock_camera.full_path())
cli_env.set('QNET_EXE', qnet_exe.full_path())
cli_env.set('PYTHONDONTWRITEBYTECODE', '1')

foreach name : [
  'detect',
  'docs',
  'failures',
  'fetch',
  'model_commands',
  'redact',
  'usage',
  'watch',
]
  test(name, cli_python,
    args: [files('test_@0@.py'.format(name)), '-v'],
    depends: [qnet_exe, gstqnet, mock_camera],
    env: cli_env,
    suite: 'cli',
    timeout: 1800,
  )
endforeach
