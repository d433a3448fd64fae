# The file format stands alone, for its fuzz target.
plan_format_dep = declare_dependency(
  link_with: static_library('plan-format', 'plan.c', 'read.c', 'scanner.c', 'write.c',
    dependencies: [qnet_dep.partial_dependency(includes: true), glib_dep, m_dep],
  ),
  include_directories: '..',
)

# So does the planner, which needs no files.
planner_dep = declare_dependency(
  link_with: static_library('planner',
    'clutter.c', 'follower.c', 'fragment.c', 'history.c', 'join.c', 'keyframes.c', 'pixels.c',
    'planner.c', 'sightings.c',
    dependencies: gst_common_dep,
  ),
  dependencies: [plan_format_dep, gst_common_dep],
)

qnet_deps += planner_dep
qnet_sources += files(
  'apply.c',
  'cursor.c',
  'export.c',
  'follow.c',
  'lookup.c',
  'make.c',
  'measure.c',
  'source.c',
)
