engine_sources += files('about.c')
