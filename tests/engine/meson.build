foreach part : ['kernels', 'graph', 'formats', 'runtime', 'vision', 'model']
  subdir(part)
endforeach
