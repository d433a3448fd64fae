python_tests += files(
  'test_fetch.py',
)
