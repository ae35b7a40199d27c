cell_sources += files(
  'allocation.cpp',
  'change_copy.cpp',
  'change_launch.cpp',
  'change_memory.cpp',
  'copy.cpp',
  'driver_cells.cpp',
  'every_node.cpp',
  'node.cpp',
)
cell_areas += ['allocation', 'change', 'copy', 'node']
