qnet_sources += files(
  'audit.c',
  'containers.c',
  'copy.c',
  'exif.c',
  'frames.c',
  'jpeg.c',
  'mp4.c',
  'picture.c',
  'quirks.c',
  'reader.c',
  'tags.c',
  'truncation.c',
)
