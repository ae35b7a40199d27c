reference_tests = executable(
  'reference-tests',
  'loading_test.cpp',
  'large_memory_test.cpp',
  'misuse_test.cpp',
  'scheduling_test.cpp',
  dependencies: [dependency('gtest', main: true), dependency('gmock'), graphlet_dep, kernels_dep],
)

# Each test's filter, and the version and architecture that the driver is to report.
foreach name, setup : {
  'scheduling': ['Scheduling.*', '', ''],
  'limits': ['Limits.*', '', ''],
  'checks': ['Misuse.*:Loading.*:LargeMemory.*', '', ''],
  'older': ['AsOlder.*', '12030', '75'],
  'newer': ['AsNewer.*', '13020', ''],
  'mistyped': ['AsMistyped.*', '12.4', ''],
}
  test(
    'reference-driver.' + name,
    reference_tests,
    args: '--gtest_filter=' + setup[0],
    env: {
      'GRAPHLET_REFERENCE_VERSION': setup[1],
      'GRAPHLET_REFERENCE_ARCH': setup[2],
      'REFERENCE_DRIVER': reference_driver.full_path(),
      'KERNELS_CUBIN': kernels_cubin.full_path(),
      'KERNELS_PTX': kernels_ptx.full_path(),
    },
    depends: [reference_driver, kernels_cubin, kernels_ptx],
    suite: name == 'scheduling' ? ['unit', 'threads'] : 'unit',
    timeout: 300,
  )
endforeach

foreach name, flags : {'legacy': [], 'per-thread': ['-DCUDA_API_PER_THREAD_DEFAULT_STREAM']}
  program = executable(
    'linked-' + name,
    'linked_program.cpp',
    cpp_args: flags,
    dependencies: cuda_headers,
    link_with: reference_drop_in,
  )
  test('reference-driver.linked-' + name, program, args: kernels_fatbin, suite: 'unit')
endforeach
