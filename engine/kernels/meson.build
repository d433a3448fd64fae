kernel_args = ['-DQNET_SIMD=@0@'.format(get_option('simd').to_int())]
# With these passes, GCC keeps two copies of each sum and makes all of a window's products before it
# adds any, and a tile no longer fits the registers.
kernel_args += cc.get_supported_arguments('-fno-tree-pre', '-fno-tree-reassoc')

# Checks on the stack and on each pointer would keep the sums out of registers, and make the tests
# five times as slow. Every access to the heap is still checked.
simd_args = []
if get_option('b_sanitize').contains('address')
  simd_args = cc.get_supported_arguments('-O3', '-fno-sanitize-address-use-after-scope',
    '--param=asan-stack=0', '-fno-sanitize=pointer-overflow,object-size,null,alignment',
  )
endif

# Each instruction set's flags and files. Only these files are compiled with those flags.
kernel_levels = {
  'c': [[], files('cpu.c', 'kernels.c', 'picture.c', 'plain.c')],
}
if get_option('simd') and host_machine.cpu_family() == 'x86_64'
  kernel_levels += {
    'avx2': [
      # With this pass too, a tile's sums spill from the 16 registers.
      ['-mavx2'] + cc.get_supported_arguments('-fno-tree-ter'),
      files('x86/avx2.c', 'x86/picture_avx2.c'),
    ],
    'avxvnni': [['-mavx2', '-mavxvnni'], files('x86/avxvnni.c')],
    'avx512': [
      ['-mavx512bw', '-mavx512dq', '-mavx512vl', '-mavx512vnni'],
      files('x86/avx512.c'),
    ],
  }
elif get_option('simd') and host_machine.cpu_family() == 'aarch64'
  kernel_levels += {
    'neon': [[], files('arm/neon.c', 'arm/picture_neon.c')],
    'dotprod': [['-march=armv8.2-a+dotprod'], files('arm/dotprod.c')],
  }
endif

kernel_libs = []
foreach name, level : kernel_levels
  kernel_libs += static_library('kernels-' + name, level[1],
    c_args: kernel_args + level[0] + (name == 'c' ? [] : simd_args),
    include_directories: '..',
    gnu_symbol_visibility: 'hidden',
  )
endforeach
