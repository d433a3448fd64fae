support_dep = declare_dependency(
  link_with: static_library('support', 'data.c', dependencies: glib_dep),
  include_directories: '..',
  dependencies: glib_dep,
)
