support_dep = declare_dependency(
  link_with: static_library('support', 'data.c', dependencies: glib_dep,
    c_args: '-DDEFAULT_MODEL="@0@"'.format(default_model),
  ),
  include_directories: '..',
  dependencies: glib_dep,
)
