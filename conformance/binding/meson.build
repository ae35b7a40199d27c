# How the suite reaches a driver, beyond the library's table.
binding_dep = declare_dependency(
  link_with: static_library(
    'binding',
    'binding.cpp',
    'further.cpp',
    'signatures.cpp',
    'ways.cpp',
    include_directories: conformance_include,
    dependencies: graphlet_dep,
  ),
  include_directories: conformance_include,
  dependencies: graphlet_dep,
)
