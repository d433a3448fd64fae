python_tests += files(
  'test_review_page.py',
  'test_review_server.py',
)
