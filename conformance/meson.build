conformance_include = include_directories('.')

# The folders below add to these, and graphlet-cts is linked from them.
harness_sources = []
cell_sources = []

subdir('kernels')
subdir('reference')
subdir('harness')
subdir('cells')
subdir('runner')
