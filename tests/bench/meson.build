executable('bench-draw', 'draw.c', dependencies: gst_support_dep)
executable('bench-frames', 'frames.c', dependencies: engine_dep)
subdir('peers')
