driver_cell_sources = files(
  # What the cells share
  'changes.cpp',
  'law.cpp',
  'memory.cpp',
  'raw.cpp',
  'refusal.cpp',
  'samples.cpp',
  'scene.cpp',
  'work.cpp',
  'work_kernel.cpp',
  # The cells
  'allocations.cpp',
  'capture.cpp',
  'conditionals.cpp',
  'defects.cpp',
  'executables.cpp',
  'graph_refusals.cpp',
  'graph_updates.cpp',
  'memory_updates.cpp',
  'node_updates.cpp',
  'nodes.cpp',
  'semaphores.cpp',
  'structure.cpp',
  'user_objects.cpp',
)
cell_sources += driver_cell_sources
cell_areas += 'driver'
