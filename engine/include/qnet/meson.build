public_headers = [
  'common.h',
  'detector.h',
  'face.h',
  'frame.h',
  'model.h',
  'qnet.h',
  'tracker.h',
]
install_headers(public_headers, subdir: 'qnet')
