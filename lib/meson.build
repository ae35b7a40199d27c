graphlet_include = include_directories('include')
graphlet_needs = [cuda_headers, dependency('dl'), dependency('threads')]

graphlet_lib = library(
  'graphlet',
  'src/driver.cpp',
  'src/error.cpp',
  include_directories: graphlet_include,
  dependencies: graphlet_needs,
)
graphlet_dep = declare_dependency(
  link_with: graphlet_lib,
  include_directories: graphlet_include,
  dependencies: graphlet_needs,
)
