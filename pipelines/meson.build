subdir('qnet')
subdir('examples')
