engine_inc = include_directories('.', 'include')
engine_deps = [m_dep, glib_dep, gio_dep, json_dep, protobuf_dep, threads_dep]
engine_sources = []

subdir('include/qnet')
subdir('kernels')
subdir('graph')
subdir('formats')
subdir('runtime')
subdir('model')
subdir('geometry')
subdir('image')
subdir('detect')
subdir('track')
subdir('cover')
subdir('refine')
subdir('visit')
subdir('run')

engine_lib = static_library('qnet-engine', engine_sources,
  include_directories: engine_inc,
  dependencies: engine_deps,
  link_whole: kernel_libs,
  gnu_symbol_visibility: 'hidden',
)

libqnet = library('qnet',
  link_whole: engine_lib,
  dependencies: engine_deps,
  # The worker threads last as long as the process, so their code must never be unloaded.
  link_args: cc.get_supported_link_arguments('-Wl,-z,nodelete'),
  version: '0.2.0',
  # For the pkg-config file of `meson devenv`.
  include_directories: 'include',
  install: true,
)

qnet_dep = declare_dependency(
  link_with: libqnet,
  include_directories: 'include',
  dependencies: glib_dep,
)

meson.override_dependency('qnet', qnet_dep)

# For tests that reach behind the public headers.
engine_dep = declare_dependency(
  link_with: engine_lib,
  include_directories: engine_inc,
  dependencies: engine_deps,
)

import('pkgconfig').generate(libqnet,
  description: 'int8 neural-network engine and face detector',
  requires: glib_dep,
)
