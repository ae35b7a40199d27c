random_sources = files(
  'arena.cpp',
  'check.cpp',
  'effects.cpp',
  'generate.cpp',
  'model.cpp',
  'performer.cpp',
  'print.cpp',
  'shrink.cpp',
  'work_generator.cpp',
)

random_dep = declare_dependency(
  link_with: static_library('random', random_sources, dependencies: harness_dep),
  dependencies: harness_dep,
)
