camera_app = executable('camera-app', 'camera-app.c', dependencies: dependency('gstreamer-app-1.0'))
