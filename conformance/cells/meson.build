subdir('driver')
subdir('scale')

# Areas whose cells tell one story each.
scene_sources = []
subdir('support')
foreach area : ['capture', 'structure', 'lifetime', 'foreign']
  subdir(area)
  cell_areas += area
endforeach
cell_needs += declare_dependency(
  link_whole: static_library('scene_cells', scene_sources, dependencies: [harness_dep, cudart_dep]),
  dependencies: cudart_dep,
)
subdir('features')
subdir('matrix')
