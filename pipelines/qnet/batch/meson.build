qnet_sources += files(
  'batch.c',
  'crops.c',
  'destination.c',
  'draft.c',
  'inputs.c',
  'job.c',
  'names.c',
  'progress.c',
  'records.c',
  'spool.c',
)
