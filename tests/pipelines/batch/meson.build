test('memory',
  executable('test-memory', 'test_memory.c', '../../../pipelines/qnet/batch/memory.c',
    include_directories: '../../../pipelines/qnet',
    dependencies: qnet_deps,
  ),
  env: test_env,
  suite: 'cli',
)

python_tests += files(
  'test_detect.py',
  'test_failures.py',
  'test_jobs.py',
  'test_redact.py',
  'test_resume.py',
  'test_visits.py',
)
