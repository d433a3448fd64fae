python_tests += files(
  'test_detect.py',
  'test_failures.py',
  'test_redact.py',
  'test_resume.py',
  'test_visits.py',
)
