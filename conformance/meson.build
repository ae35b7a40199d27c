conformance_include = include_directories('.')

# The folders below add to these, and graphlet-cts is linked from them.
harness_sources = []
harness_needs = [graphlet_dep, dependency('gtest'), dependency('gmock'), dependency('fmt')]
cell_sources = []
cell_needs = [coverage_hook]
cell_areas = []  # Each gets its Meson tests.

subdir('kernels')
subdir('reference')
subdir('binding')
subdir('harness')
subdir('subjects')

harness_needs += [binding_dep, kernels_dep]

# Every process of the suite starts by listing all cells. Unoptimised, that is most of a short run.
cell_list = static_library(
  'cell_list',
  'harness/cell.cpp',
  'harness/matrix.cpp',
  cpp_args: '-O2',
  include_directories: conformance_include,
  dependencies: harness_needs,
)
harness_dep = declare_dependency(
  link_with: static_library(
    'harness',
    harness_sources,
    link_whole: cell_list,
    include_directories: conformance_include,
    dependencies: harness_needs,
  ),
  include_directories: conformance_include,
  dependencies: harness_needs,
)

subdir('harness/tests')

subdir('cells')
cell_sources += regression_sources
subdir('defects')
subdir('faults')
subdir('faults/drop-in')
subdir('random')
subdir('runner')

# Cells add themselves from static initialisers, which a static library would drop.
graphlet_cts = executable(
  'graphlet-cts',
  cell_sources,
  dependencies: [runner_dep, cell_needs],
  install: true,
  install_rpath: '@0@:@0@/graphlet'.format('$ORIGIN' / bin_to_prefix / get_option('libdir')),
)
meson.add_install_script('../packaging/bundle-libraries', graphlet_cts, get_option('libdir') / 'graphlet')
install_data('expectations.txt', install_dir: get_option('datadir') / 'graphlet')
reference_path = meson.current_build_dir() / 'reference/libgraphlet-reference.so'
configure_file(
  input: 'runner/build-tree.txt.in',
  output: 'build-tree.txt',
  configuration: {'SOURCES': meson.current_source_dir(), 'REFERENCE_DRIVER': reference_path},
)

subdir('binding/tests')

# Meson tests. Those in suite `gpu` show as SKIP on a machine without one, except with --setup gpu.
add_test_setup('gpu', env: {'GRAPHLET_REQUIRE_GPU': '1'})
reports = meson.project_build_root() / 'reports/tests'
agreement = ['--agree-with', meson.current_source_dir() / 'baselines']
cell_areas += 'regression'

shard = get_option('shard')
foreach area : shard == '' ? cell_areas : ['shard']
  cells = shard == '' ? ['--filter', area + '.*'] : ['--shard', shard]
  test(
    'gpu.' + area,
    graphlet_cts,
    args: ['run', cells, '--driver=cuda', '--skip-status', '--out', reports / 'gpu.' + area],
    suite: [area == 'regression' ? 'regressions' : 'conformance', 'gpu'],
    is_parallel: false,
    timeout: 1800,
  )
endforeach

foreach area : cell_areas
  suite = area == 'regression' ? 'regressions' : 'conformance'
  run_area = ['run', '--filter', area + '.*']
  test(
    'reference.' + area,
    graphlet_cts,
    args: run_area + ['--driver=reference', '--skip-status', '--out', reports / 'reference.' + area] + agreement,
    env: {'GRAPHLET_REQUIRE_GPU': '0'}, # Even on a GPU runner, an area may be beyond this driver.
    depends: reference_driver,
    suite: [suite, 'reference'],
    timeout: 1800,
  )
endforeach

# Whether the suite can see a bug, and whether random programs find one.
foreach name, arguments : {
  'faults': ['faults', '--bare'],
  'faults.random': ['faults', '--random', '--count=100'],
  'random.library': ['random', '--driver=reference', '--count=1500'],
  'random.bare': ['random', '--driver=reference', '--count=1000', '--bare'],
}
  test(name, graphlet_cts, args: arguments, depends: reference_driver, suite: ['search', 'reference'], timeout: 600)
endforeach

# What an older driver or GPU lacks must be a named skip, never red.
foreach name, older : {'cuda-12.4-turing': ['12040', '75']}
  test(
    'reference.' + name,
    graphlet_cts,
    args: ['run', '--sample=pairwise', '--driver=reference', '--out', reports / 'reference.' + name],
    env: {'GRAPHLET_REFERENCE_VERSION': older[0], 'GRAPHLET_REFERENCE_ARCH': older[1]},
    depends: reference_driver,
    suite: ['conformance', 'reference'],
    timeout: 600,
  )
endforeach

# `./run conformance --subject cuda-core` installs the pinned cuda.core that this needs.
test(
  'cuda-core',
  if_present,
  args: ['pytest,cuda-core', pytest, files('subjects/cuda_core/tests/test_subject.py')],
  env: {'BUILD': meson.project_build_root(), 'GRAPHLET_PYTHON': meson.project_source_root() / '.cuda-core/bin/python'},
  depends: [graphlet_cts, reference_driver, reference_drop_in, faulty_drop_in],
  suite: ['conformance', 'reference'],
  timeout: 600,
)

test(
  'docs.update-rules',
  find_program('../scripts/check-update-rules'),
  args: [graphlet_cts, meson.project_source_root()],
  suite: 'conformance',
  timeout: 120,
)

test(
  'docs.driver-defects',
  find_program('defects/table.py'),
  args: [graphlet_cts, '--check'],
  suite: 'conformance',
  timeout: 120,
)

# One case by name, on the GPU if there is one.
foreach name : regression_names
  cell = 'regression.' + name
  test(
    cell,
    graphlet_cts,
    args: ['run', '--filter', cell, '--skip-status', '--out', reports / cell],
    depends: reference_driver,
    suite: 'regressions',
    is_parallel: false,
    timeout: 300,
  )
endforeach
