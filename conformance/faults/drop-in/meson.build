# For tests only, so it knows where the reference driver was built.
faulty_drop_in = shared_library(
  'cuda',
  'faulty_driver.cpp',
  link_whole: reference_symbols,
  soversion: '1',
  cpp_args: '-DGRAPHLET_REFERENCE_DRIVER="@0@"'.format(reference_driver.full_path()),
  link_args: ['-Wl,-Bsymbolic', '-Wl,-z,nodelete'],
  include_directories: conformance_include,
  dependencies: [faults_dep, binding_dep],
)
