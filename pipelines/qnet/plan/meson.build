# The file format stands alone, for its fuzz target.
plan_format_dep = declare_dependency(
  link_with: static_library('plan-format', 'plan.c', 'read.c', 'scanner.c', 'write.c',
    dependencies: [qnet_dep.partial_dependency(includes: true), glib_dep, m_dep],
  ),
  include_directories: '..',
)

qnet_deps += plan_format_dep
qnet_sources += files(
  'cursor.c',
  'export.c',
  'source.c',
)
