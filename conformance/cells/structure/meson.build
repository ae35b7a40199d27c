scene_sources += files(
  'clones.cpp',
  'device_side.cpp',
  'edges.cpp',
  'executables.cpp',
  'graph_memory.cpp',
  'scale.cpp',
  'update_carries_over.cpp',
  'update_routes.cpp',
  'update_twins.cpp',
)
