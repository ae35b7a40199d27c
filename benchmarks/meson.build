google_benchmark = dependency('benchmark', required: false, allow_fallback: false)
summary({'Benchmarks': google_benchmark.found()})
if not google_benchmark.found()
  subdir_done()
endif

graphlet_bench = executable(
  'graphlet-bench',
  'arena.cpp',
  'library_side.cpp',
  'main.cpp',
  'plan.cpp',
  'raw_side.cpp',
  'routes.cpp',
  'side.cpp',
  'workload.cpp',
  dependencies: [graphlet_dep, kernels_dep, google_benchmark],
)
benchmark('routes', graphlet_bench, args: '--skip-status', timeout: 600)

test(
  'benchmarks-run',
  graphlet_bench,
  args: '--smoke',
  env: {'GRAPHLET_DRIVER': reference_path},
  depends: reference_driver,
  suite: 'unit',
  timeout: 300,
)
