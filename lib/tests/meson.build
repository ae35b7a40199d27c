library_tests = executable(
  'library-tests',
  'bad_parameters_test.cpp',
  'bad_structure_test.cpp',
  'empty_objects_test.cpp',
  'fixture.cpp',
  'main.cpp',
  cpp_args: [
    '-DREFERENCE_DRIVER="@0@"'.format(reference_path),
    '-DKERNELS_FATBIN="@0@"'.format(kernels_fatbin.full_path()),
    '-DKERNELS_CUBIN="@0@"'.format(kernels_cubin.full_path()),
    '-DKERNELS_PTX="@0@"'.format(kernels_ptx.full_path()),
  ],
  dependencies: [graphlet_dep, kernels_dep, coverage_hook, dependency('gtest')],
)
library_test_files = [reference_driver, kernels_fatbin, kernels_cubin, kernels_ptx]
reference_env = {'GRAPHLET_DRIVER': reference_path}

test(
  'reference.library',
  library_tests,
  env: reference_env,
  depends: library_test_files,
  suite: ['unit', 'lib'],
  timeout: 300,
)
test(
  'gpu.library',
  library_tests,
  env: {'GRAPHLET_DRIVER': 'libcuda.so.1'},
  depends: library_test_files,
  suite: ['unit', 'gpu'],
  is_parallel: false,
  timeout: 300,
)
