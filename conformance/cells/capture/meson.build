scene_sources += files(
  'allocations.cpp',
  'dependencies.cpp',
  'events.cpp',
  'existing_graphs.cpp',
  'failures.cpp',
  'forks.cpp',
  'modes.cpp',
  'streams.cpp',
)
