test('frames',
  executable('test-frames', 'test_frames.c',
    objects: qnet_exe.extract_objects(media_sources, common_sources),
    include_directories: '../../../pipelines/qnet',
    dependencies: qnet_deps,
  ),
  env: test_env,
  suite: 'cli',
  timeout: 300,
)

python_tests += files(
  'test_pictures.py',
  'test_recordings.py',
  'test_streams.py',
)
