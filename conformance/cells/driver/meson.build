driver_cell_sources = files(
  # What the cells share
  'changes.cpp',
  'law.cpp',
  'memory.cpp',
  'raw.cpp',
  'samples.cpp',
  'scene.cpp',
  'work.cpp',
  'work_kernel.cpp',
  # The cells
  'defects.cpp',
  'graph_updates.cpp',
  'memory_updates.cpp',
  'node_updates.cpp',
)
cell_sources += driver_cell_sources
cell_areas += 'driver'
