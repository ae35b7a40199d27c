harness_sources += files('capability.cpp', 'cell.cpp', 'fixture.cpp', 'matrix.cpp', 'semaphore.cpp')
