python_tests += files(
  'test_examples.py',
)
