if get_option('command')
  subdir('qnet')
endif
subdir('examples')
