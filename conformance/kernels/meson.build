# Code for one major version runs on its later minor ones. Two passes through the front end, with
# and without clusters, serve them all.
known_gpus = run_command(nvcc, '--list-gpu-code', check: true).stdout().split()
gpu_targets = ['-gencode=arch=compute_90,code=compute_90']
foreach gpu, features : {'75': '75', '80': '75', '90': '90', '100': '90', '120': '90'}
  if 'sm_' + gpu in known_gpus
    gpu_targets += '-gencode=arch=compute_@0@,code=sm_@1@'.format(features, gpu)
  endif
endforeach

compile_kernels = [nvcc, '-std=c++20', '-MD', '-MF', '@DEPFILE@', '-o', '@OUTPUT@', '@INPUT@']

# Uncompressed, so that the reference driver can recognise it.
kernels_fatbin = custom_target(
  input: 'kernels.cu',
  output: 'kernels.fatbin',
  depfile: 'kernels.fatbin.d',
  command: compile_kernels + ['-fatbin', '--no-compress'] + gpu_targets,
)

# The other two forms of an image, for tests of a loader.
kernels_ptx = custom_target(
  input: 'kernels.cu',
  output: 'kernels.ptx',
  depfile: 'kernels.ptx.d',
  command: compile_kernels + ['-ptx', '-arch=compute_90'],
)
kernels_cubin = custom_target(
  input: kernels_ptx,
  output: 'kernels.cubin',
  command: [nvcc, '-cubin', '-arch=sm_90', '-o', '@OUTPUT@', '@INPUT@'],
)

bin2c = find_program('bin2c', dirs: import('fs').parent(nvcc.full_path()))
kernels_array = custom_target(
  input: kernels_fatbin,
  output: 'kernels_fatbin.inc',
  command: [bin2c, '--static', '--const', '--type', 'longlong', '--name', 'kernels_fatbin', '@INPUT@'],
  capture: true,
)

kernels_dep = declare_dependency(
  link_with: static_library('kernels', 'image.cpp', kernels_array, include_directories: conformance_include),
  include_directories: conformance_include,
)
