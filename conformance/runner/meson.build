runner_dep = declare_dependency(
  link_with: static_library('runner', 'main.cpp', dependencies: harness_dep),
  dependencies: harness_dep,
)
