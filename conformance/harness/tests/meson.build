test(
  'harness',
  executable(
    'harness-tests',
    'matrix_test.cpp',
    'vulkan_abi_test.cpp',
    dependencies: [dependency('gtest', main: true), harness_dep],
  ),
  suite: 'unit',
)
