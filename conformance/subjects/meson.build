# What the cells put their work through. It is linked with the harness.
harness_sources += files(
  'driver/params.cpp',
  'driver/raw.cpp',
  'driver/read_node.cpp',
  'driver/subject.cpp',
  'driver/work.cpp',
  'driver/work_kernel.cpp',
  'library/params.cpp',
  'library/subject.cpp',
  'subjects.cpp',
)
