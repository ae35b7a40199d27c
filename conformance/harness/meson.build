harness_sources += files('matrix.cpp')
