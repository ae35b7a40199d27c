# Cells of area `driver` for what is large or repeated, and for each way to launch and to wait.
scale_cells = static_library(
  'scale_cells',
  # What the cells share
  'mirror.cpp',
  'plan.cpp',
  'probes.cpp',
  'workspace.cpp',
  # The cells
  'edge_order.cpp',
  'large_conditions.cpp',
  'large_extents.cpp',
  'large_parameters.cpp',
  'many_allocations.cpp',
  'many_edges.cpp',
  'many_launches.cpp',
  'many_nodes.cpp',
  'waits.cpp',
  dependencies: harness_dep,
)
cell_needs += declare_dependency(link_whole: scale_cells)
