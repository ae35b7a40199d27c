# What the cells put their work through. It is linked with the harness.
harness_sources += files(
  'bridge/interpreter.cpp',
  'bridge/subject.cpp',
  'control.cpp',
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
cell_sources += files('cuda_core/cells.cpp')

foreach package : ['bridge', 'cuda_core']
  install_subdir(
    package,
    install_dir: get_option('datadir') / 'graphlet/subjects',
    exclude_directories: ['__pycache__', 'scripts/__pycache__', 'tests'],
    exclude_files: ['cells.cpp', 'interpreter.cpp', 'interpreter.hpp', 'subject.cpp', 'subject.hpp'],
  )
endforeach
