qnet_sources += files(
  'copies.c',
  'footage.c',
  'guard.c',
  'plan-file.c',
  'reply.c',
  'request.c',
  'routes.c',
  'server.c',
)
qnet_sources += import('gnome').compile_resources('review-page', 'page.xml', c_name: 'review')
qnet_deps += dependency('libsoup-3.0', version: '>= 3.2')
