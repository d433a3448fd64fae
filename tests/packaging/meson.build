python_tests += files('test_packaging.py')
