test('planner',
  executable('test-planner', 'test_planner.c', dependencies: planner_dep),
  env: test_env,
  suite: 'cli',
  timeout: 300,
)

python_tests += files('test_footage.py', 'test_plans.py')
