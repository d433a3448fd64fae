# Debian's own Python is the one that has PyGObject.
cli_python = find_program('/usr/bin/python3', 'python3')

cli_env = test_env
cli_env.set('QNET_EXE', qnet_exe.full_path())
cli_env.set('PYTHONDONTWRITEBYTECODE', '1')

foreach name : [
  'fetch',
  'model_commands',
  'usage',
]
  test(name, cli_python,
    args: [files('test_@0@.py'.format(name)), '-v'],
    depends: qnet_exe,
    env: cli_env,
    suite: 'cli',
    timeout: 1800,
  )
endforeach
