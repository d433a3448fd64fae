onednn_dep = cc.find_library('dnnl', has_headers: 'dnnl.h', required: false)
# Version 3 has another interface.
if onednn_dep.found() and cc.has_header_symbol('dnnl.h', 'dnnl_convolution_forward_desc_init')
  shared_module('onednn-peer', 'onednn.c', dependencies: [onednn_dep, glib_dep])
endif
