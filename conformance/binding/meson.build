# How the suite reaches a driver, beyond the library's table.
toolkit_calls = run_command(
  'grep',
  '-oP',
  '\\*PFN_\\Kcu\\w*(Graph|Captur|Recapture|UserObject)[A-Za-z]*_v\\d+',
  cuda_include / 'cudaTypedefs.h',
  check: true,
)
configure_file(
  output: 'toolkit_calls.hpp',
  configuration: {'GRAPHLET_TOOLKIT_CALLS': '"@0@"'.format(' '.join(toolkit_calls.stdout().split()))},
)

binding_dep = declare_dependency(
  link_with: static_library(
    'binding',
    'binding.cpp',
    'feature_calls.cpp',
    'further.cpp',
    'signatures.cpp',
    'toolkit.cpp',
    'ways.cpp',
    include_directories: conformance_include,
    dependencies: graphlet_dep,
  ),
  include_directories: conformance_include,
  dependencies: graphlet_dep,
)
