foreach part : ['kernels', 'graph', 'formats', 'runtime', 'model', 'vision']
  subdir(part)
endforeach
