driver_cells = static_library(
  'driver_cells',
  # What the cells share
  'changes.cpp',
  'law.cpp',
  'refusal.cpp',
  'samples.cpp',
  'fixture.cpp',
  # The cells
  'allocations.cpp',
  'capture.cpp',
  'conditionals.cpp',
  'defects.cpp',
  'entry_points/bench.cpp',
  'entry_points/graph_exercises.cpp',
  'entry_points/lookup.cpp',
  'entry_points/node_exercises.cpp',
  'entry_points/signatures.cpp',
  'entry_points/stream_exercises.cpp',
  'executables.cpp',
  'graph_refusals.cpp',
  'graph_updates.cpp',
  'memory_updates.cpp',
  'module_functions.cpp',
  'node_updates.cpp',
  'no_context.cpp',
  'nodes.cpp',
  'semaphores.cpp',
  'structure.cpp',
  'user_objects.cpp',
  dependencies: harness_dep,
)
# Cells add themselves from static initialisers, so they are linked whole.
driver_cells_dep = declare_dependency(link_whole: driver_cells, dependencies: harness_dep)
cell_needs += driver_cells_dep
cell_areas += 'driver'

entry_points_test = executable(
  'entry_points_test',
  'tests/entry_points_test.cpp',
  dependencies: driver_cells_dep,
)
test(
  'driver.entry_points',
  entry_points_test,
  args: [reference_driver],
  env: {'GRAPHLET_REFERENCE_VERSION': '13020'},
  suite: 'conformance',
  timeout: 300,
)
test(
  'gpu.driver.entry_points',
  entry_points_test,
  args: ['libcuda.so.1'],
  suite: ['conformance', 'gpu'],
  is_parallel: false,
  timeout: 300,
)
