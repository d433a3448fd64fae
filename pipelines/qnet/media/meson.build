qnet_deps += [
  dependency('vips', version: '>= 8.14'),
  dependency('libavformat', version: '>= 59.27'),
  dependency('libavcodec'),
  dependency('libavutil'),
  dependency('libswresample'),
  dependency('libswscale'),
  dependency('nettle'),
]

media_sources = files(
  'copy.c',
  'frame.c',
  'frames.c',
  'input.c',
  'paint.c',
  'reader.c',
  'render.c',
  'source.c',
  'picture/header.c',
  'picture/picture.c',
  'picture/tiff.c',
  'picture/writer.c',
  'recording/container.c',
  'recording/convert.c',
  'recording/demuxer.c',
  'recording/encoder.c',
  'recording/recording.c',
  'recording/sound.c',
  'recording/survey.c',
  'recording/track.c',
  'recording/writer.c',
)
qnet_sources += media_sources
