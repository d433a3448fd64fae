python_tests += files(
  'test_pictures.py',
  'test_recordings.py',
  'test_streams.py',
)
