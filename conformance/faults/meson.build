faults_dep = declare_dependency(
  link_with: static_library(
    'faults',
    'fault.cpp',
    'ledger.cpp',
    'lowering.cpp',
    'shadow.cpp',
    'typed_calls.cpp',
    'work.cpp',
    'wrong_bookkeeping.cpp',
    'wrong_calls.cpp',
    'wrong_entry_points.cpp',
    'wrong_order.cpp',
    'wrong_waits.cpp',
    'wrong_work.cpp',
    include_directories: conformance_include,
    dependencies: binding_dep,
  ),
)
