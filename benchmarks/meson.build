on_reference = {'GRAPHLET_DRIVER': reference_path}

cost = executable('cost', 'tests/cost.cpp', dependencies: [graphlet_dep, kernels_dep])
test(
  'cost-grows-linearly',
  if_present,
  args: ['pytest,valgrind', pytest, files('tests/test_cost.py')],
  env: on_reference + {'COST': cost.full_path()},
  depends: [cost, reference_driver],
  suite: ['unit', 'tools'],
  timeout: 600,
)

test(
  'benchmark-limit',
  executable('limit-test', 'limit.cpp', 'tests/limit_test.cpp', dependencies: dependency('gtest', main: true)),
  suite: 'unit',
)

google_benchmark = dependency('benchmark', required: false, allow_fallback: false)
summary({'Benchmarks': google_benchmark.found()})
if not google_benchmark.found()
  subdir_done()
endif

graphlet_bench = executable(
  'graphlet-bench',
  'arena.cpp',
  'library_side.cpp',
  'limit.cpp',
  'main.cpp',
  'plan.cpp',
  'profile.cpp',
  'raw_side.cpp',
  'routes.cpp',
  'samples.cpp',
  'side.cpp',
  'workload.cpp',
  dependencies: [graphlet_dep, kernels_dep, google_benchmark],
)
benchmark('routes', graphlet_bench, args: '--skip-status', timeout: 600)

test(
  'benchmarks-run',
  graphlet_bench,
  args: '--smoke',
  env: on_reference,
  depends: reference_driver,
  suite: 'unit',
  timeout: 300,
)
test(
  'benchmark-report',
  if_present,
  args: ['pytest', pytest, files('tests/test_report.py')],
  env: on_reference + {'BUILD': meson.project_build_root()},
  depends: [graphlet_bench, reference_driver],
  suite: ['unit', 'tools'],
  timeout: 300,
)
