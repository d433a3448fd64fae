camera_app = executable('camera-app', 'camera-app.c', dependencies: dependency('gstreamer-app-1.0'))
find_faces = executable('find-faces', 'find-faces.c', dependencies: qnet_dep)
