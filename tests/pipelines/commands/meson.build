python_tests += files(
  'test_model_commands.py',
  'test_usage.py',
  'test_watch.py',
)
