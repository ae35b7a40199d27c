harness_sources += files('capability.cpp', 'cell.cpp', 'matrix.cpp', 'semaphore.cpp')
