kernel_sources = files('kernels.cu', 'gpu.cuh', 'kernels.hpp')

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
  build_by_default: true,
)
kernels_cubin = custom_target(
  input: kernels_ptx,
  output: 'kernels.cubin',
  command: [nvcc, '-cubin', '-arch=sm_90', '-o', '@OUTPUT@', '@INPUT@'],
  build_by_default: true,
)

kernels_array = custom_target(
  input: kernels_fatbin,
  output: 'kernels_fatbin.inc',
  command: [bin2c, '--static', '--const', '--type', 'longlong', '--name', 'kernels_fatbin', '@INPUT@'],
  capture: true,
)

feature_arrays = []
foreach name, options : {
  'features': gpu_targets,
  'nested_launch': ['-rdc=true', '-dlink', '-L' + cuda_libraries, '-lcudadevrt'] + linked_gpu_targets,
}
  fatbin = custom_target(
    input: name + '.cu',
    output: name + '.fatbin',
    depend_files: ['features.hpp', 'gpu.cuh'],
    command: [nvcc, '-std=c++20', '-fatbin', '-o', '@OUTPUT@', '@INPUT@'] + options,
  )
  feature_arrays += custom_target(
    input: fatbin,
    output: name + '_fatbin.inc',
    command: [bin2c, '--static', '--const', '--type', 'longlong', '--name', name + '_fatbin', '@INPUT@'],
    capture: true,
  )
endforeach

kernels_dep = declare_dependency(
  link_with: [
    static_library('kernels', 'image.cpp', kernels_array, include_directories: conformance_include),
    static_library('feature_kernels', 'feature_images.cpp', feature_arrays, include_directories: conformance_include),
  ],
  include_directories: conformance_include,
)
