gst_common_sources += files('choice.c', 'pace.c')
plugin_sources += files(
  'analytics.c',
  'backlog.c',
  'continuity.c',
  'convert.c',
  'element.c',
  'events.c',
  'finder.c',
  'interop.c',
  'message.c',
  'negotiation.c',
  'refinement.c',
  'settings.c',
  'worker.c',
)
