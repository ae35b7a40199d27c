bare_driver = shared_module('bare-driver', 'bare_driver.cpp', dependencies: cuda_headers)

library_tests = executable(
  'library-tests',
  'arguments_test.cpp',
  'bad_memory_test.cpp',
  'bad_parameters_test.cpp',
  'bad_structure_test.cpp',
  'changed_contexts_test.cpp',
  'driver_test.cpp',
  'edit_log_test.cpp',
  'empty_objects_test.cpp',
  'failing_executable_test.cpp',
  'failing_graph_test.cpp',
  'failing_resources_test.cpp',
  'fixture.cpp',
  'growth_test.cpp',
  'guessed_contexts_test.cpp',
  'kept_fields_test.cpp',
  'layer.cpp',
  'lifetimes_test.cpp',
  'loops_test.cpp',
  'main.cpp',
  'mixed_contexts_test.cpp',
  'module_test.cpp',
  'other_drivers_test.cpp',
  'raw_edits_test.cpp',
  'refused_updates_test.cpp',
  'runtime_test.cpp',
  'semaphore_test.cpp',
  'threads_test.cpp',
  'unread_graphs_test.cpp',
  'values_test.cpp',
  'whole_law_test.cpp',
  cpp_args: [
    '-DREFERENCE_DRIVER="@0@"'.format(reference_path),
    '-DBARE_DRIVER="@0@"'.format(bare_driver.full_path()),
    '-DKERNELS_FATBIN="@0@"'.format(kernels_fatbin.full_path()),
    '-DKERNELS_CUBIN="@0@"'.format(kernels_cubin.full_path()),
    '-DKERNELS_PTX="@0@"'.format(kernels_ptx.full_path()),
  ],
  dependencies: [graphlet_dep, kernels_dep, coverage_hook, dependency('gtest')],
  link_args: '-Wl,--export-dynamic-symbol=cuDeviceGetDevResource',
)
library_test_files = [reference_driver, bare_driver, kernels_fatbin, kernels_cubin, kernels_ptx]

# Name: the GoogleTest filter, and what the reference driver pretends to be.
foreach name, setting : {
  'library': ['-Threads.*', {}],
  'library-threads': ['Threads.*', {}],
  'library-cuda-11.8': ['Cuda11.*', {'GRAPHLET_REFERENCE_VERSION': '11080'}],
  'library-cuda-12.4': ['Cuda12_4.*', {'GRAPHLET_REFERENCE_VERSION': '12040'}],
  'library-cuda-13.2': ['Cuda13_2.*', {'GRAPHLET_REFERENCE_VERSION': '13020'}],
  'library-turing': ['Turing.*', {'GRAPHLET_REFERENCE_ARCH': '75'}],
}
  test(
    'reference.' + name,
    library_tests,
    args: '--gtest_filter=' + setting[0],
    env: setting[1] + {'GRAPHLET_DRIVER': reference_path},
    depends: library_test_files,
    suite: ['unit', 'lib'] + (name == 'library-threads' ? ['threads'] : []),
    timeout: 300,
  )
endforeach

test(
  'gpu.library',
  library_tests,
  env: {'GRAPHLET_DRIVER': 'libcuda.so.1'},
  depends: library_test_files,
  suite: ['unit', 'gpu'],
  is_parallel: false,
  timeout: 300,
)
