harness_sources += files('matrix.cpp')
harness_sources += files('capability.cpp', 'cell.cpp')
