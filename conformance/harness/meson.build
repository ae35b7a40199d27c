harness_sources += files('capability.cpp', 'code.cpp', 'contexts.cpp', 'fixture.cpp', 'semaphore.cpp')

# The node, memory and path axes, and the workloads behind them.
harness_sources += files(
  'memory.cpp',
  'nodes.cpp',
  'paths.cpp',
  'properties.cpp',
  'recorder.cpp',
  'routes.cpp',
  'runtime.cpp',
  'storage.cpp',
  'workload.cpp',
  'workloads/allocations.cpp',
  'workloads/copies.cpp',
  'workloads/fills.cpp',
  'workloads/nesting.cpp',
  'workloads/ordering.cpp',
  'workloads/transforms.cpp',
)
harness_needs += cudart_dep
