support_dep = declare_dependency(
  link_with: static_library('support', 'awnn.c', 'data.c', dependencies: [glib_dep, m_dep]),
  include_directories: '..',
  dependencies: glib_dep,
)

awnn_weights = executable('awnn-weights', 'awnn_weights.c', dependencies: support_dep)

# Apart, because it replaces malloc() in whatever links it.
allocations_dep = declare_dependency(
  sources: files('allocations.c'),
  compile_args: '-DTEST_SANITISER_ALLOCATES=@0@'.format(
    (get_option('b_sanitize') not in ['none', 'undefined']).to_int(),
  ),
  dependencies: support_dep,
)

pictures_lib = static_library('pictures', 'pictures.c', dependencies: [engine_dep, support_dep])
