scene_sources += files(
  'launches.cpp',
  'owners.cpp',
  'updates.cpp',
  'uses.cpp',
  'watch.cpp',
)
