public_headers = [
  'calibration.h',
  'common.h',
  'cover.h',
  'detector.h',
  'face.h',
  'frame.h',
  'model.h',
  'qnet.h',
  'refiner.h',
  'runner.h',
  'search.h',
  'tracker.h',
  'visits.h',
  'zoom.h',
]
install_headers(public_headers, subdir: 'qnet')
