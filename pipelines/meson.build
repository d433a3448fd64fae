subdir('qnet')
