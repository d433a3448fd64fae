python_tests += files(
  'test_docs.py',
)
