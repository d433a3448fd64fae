test('cover',
  executable('test-cover', 'cover.c', dependencies: [qnet_dep, m_dep]),
  env: test_env,
  protocol: 'tap',
  suite: 'engine',
)
