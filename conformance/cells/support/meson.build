scene_sources += files(
  'checks.cpp',
  'trace.cpp',
)
