executable('bench-draw', 'draw.c', dependencies: gst_support_dep)
