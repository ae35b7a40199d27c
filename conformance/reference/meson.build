# It includes and links nothing of lib/ or the harness, or it would agree with their mistakes.
reference_objects = static_library(
  'reference',
  'absent_features.cpp',
  'allocation.cpp',
  'api.cpp',
  'array.cpp',
  'callback_thread.cpp',
  'capture.cpp',
  'child_graph.cpp',
  'conditional.cpp',
  'context.cpp',
  'control.cpp',
  'copy.cpp',
  'device.cpp',
  'device_code.cpp',
  'dot.cpp',
  'event.cpp',
  'everyday_calls.cpp',
  'executable.cpp',
  'fill.cpp',
  'graph.cpp',
  'graph_memory.cpp',
  'host_call.cpp',
  'identifiers.cpp',
  'kernel.cpp',
  'kernel_attributes.cpp',
  'launch.cpp',
  'memory.cpp',
  'memory_operations.cpp',
  'module.cpp',
  'node.cpp',
  'object.cpp',
  'other_signatures.cpp',
  'pointer.cpp',
  'rare_stream_calls.cpp',
  'result_names.cpp',
  'scheduler.cpp',
  'semaphore.cpp',
  'stream.cpp',
  'topology.cpp',
  'typed_nodes.cpp',
  'update.cpp',
  'user_object.cpp',
  'virtual_memory.cpp',
  cpp_args: get_option('buildtype') == 'plain' ? '-O1' : [],  # It halves the time of the checks' cells.
  include_directories: conformance_include,
  dependencies: cuda_headers,
  gnu_symbol_visibility: 'inlineshidden',
  pic: true,
)
# Layers in the tests export the same symbols.
reference_symbols = static_library(
  'reference-symbols',
  'symbols.cpp',
  include_directories: conformance_include,
  dependencies: cuda_headers,
  gnu_symbol_visibility: 'inlineshidden',
  pic: true,
)
reference_dep = declare_dependency(
  link_whole: [reference_objects, reference_symbols],
  link_args: '-Wl,-z,nodelete',  # Its threads never end.
  dependencies: dependency('threads'),
)
reference_driver = shared_module(
  'graphlet-reference',
  dependencies: reference_dep,
  install: true,
  install_dir: get_option('libdir') / 'graphlet',
)

subdir('drop-in')
subdir('tests')
