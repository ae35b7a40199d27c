random_sources = files(
  'arena.cpp',
  'bare_performer.cpp',
  'check.cpp',
  'effects.cpp',
  'generate.cpp',
  'library_performer.cpp',
  'model.cpp',
  'palette.cpp',
  'print.cpp',
  'shrink.cpp',
)

random_dep = declare_dependency(
  link_with: static_library('random', random_sources, dependencies: harness_dep),
  dependencies: harness_dep,
)
