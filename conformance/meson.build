conformance_include = include_directories('.')

# The folders below add to these, and graphlet-cts is linked from them.
harness_sources = []
harness_needs = [graphlet_dep, dependency('gtest'), dependency('gmock'), dependency('fmt')]
cell_sources = []
cell_needs = [coverage_hook]
cell_areas = []  # Each gets its Meson tests.

subdir('kernels')
subdir('reference')
subdir('harness')

harness_needs += kernels_dep
harness_dep = declare_dependency(
  link_with: static_library(
    'harness',
    harness_sources,
    include_directories: conformance_include,
    dependencies: harness_needs,
  ),
  include_directories: conformance_include,
  dependencies: harness_needs,
)

subdir('cells')
cell_sources += regression_sources
subdir('runner')

# Cells add themselves from static initialisers, which a static library would drop.
graphlet_cts = executable(
  'graphlet-cts',
  cell_sources,
  dependencies: [runner_dep, cell_needs],
)
