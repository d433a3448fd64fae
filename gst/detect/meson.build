gst_common_sources += files('pace.c')
plugin_sources += files(
  'analytics.c',
  'continuity.c',
  'convert.c',
  'element.c',
  'finder.c',
  'interop.c',
  'message.c',
  'negotiation.c',
  'settings.c',
  'worker.c',
)
