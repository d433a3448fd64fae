support_dep = declare_dependency(
  link_with: static_library('support', 'awnn.c', 'data.c', dependencies: [glib_dep, m_dep],
    c_args: '-DDEFAULT_MODEL="@0@"'.format(default_model),
  ),
  include_directories: '..',
  dependencies: glib_dep,
)

awnn_weights = executable('awnn-weights', 'awnn_weights.c', dependencies: support_dep)
