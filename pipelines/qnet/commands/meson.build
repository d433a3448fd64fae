qnet_sources += files(
  'bench-shapes.c',
  'bench.c',
  'calibrate.c',
  'detect.c',
  'inspect.c',
  'models.c',
  'npy.c',
  'redact.c',
  'run.c',
  'workload.c',
  'watch.c',
)
