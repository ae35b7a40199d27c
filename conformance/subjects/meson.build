# What the cells put their work through. It is linked with the harness.
harness_sources += files(
  'driver/memory.cpp',
  'driver/raw.cpp',
  'driver/work.cpp',
  'driver/work_kernel.cpp',
)
