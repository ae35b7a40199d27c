test(
  'runner.pieces',
  # GoogleTest's main() comes first, so that the runner's is not linked.
  executable('pieces-test', 'pieces_test.cpp', dependencies: [dependency('gtest', main: true), runner_dep]),
  suite: 'unit',
)

# The runner with a small suite of its own, and a driver that breaks on request.
sample_cts = executable('sample-cts', 'sample_suite.cpp', dependencies: runner_dep)
configure_file(
  input: '../build-tree.txt.in',
  output: 'build-tree.txt',
  configuration: {'SOURCES': meson.current_source_dir(), 'REFERENCE_DRIVER': reference_path},
)
# The runner with one cell: a regression just as `graphlet-cts faults --random --print` printed it.
printed_cts = executable('printed-cts', 'printed_case.cpp', dependencies: runner_dep)
broken_driver = shared_module('broken-driver', 'broken_driver.cpp', dependencies: [cuda_headers, dependency('dl')])

foreach name : ['supervisor', 'commands', 'verdicts', 'causes', 'calls', 'suspects', 'search', 'reproduce', 'page']
  with_pytest = name == 'page' ? ['browser', browser_pytest] : ['pytest', pytest]
  test(
    'runner.' + name,
    if_present,
    args: [with_pytest, files('test_@0@.py'.format(name))],
    env: {
      'CUDA_INCLUDE': cuda_include,
      'GRAPHLET_CTS': graphlet_cts.full_path(),
      'FAULTY_DRIVER': faulty_drop_in.full_path(),
      'SAMPLE_CTS': sample_cts.full_path(),
      'PRINTED_CTS': printed_cts.full_path(),
      'BROKEN_DRIVER': broken_driver.full_path(),
      'REFERENCE_DRIVER': reference_path,
    },
    depends: [graphlet_cts, faulty_drop_in, reference_drop_in, sample_cts, printed_cts, broken_driver, reference_driver],
    suite: ['unit', 'tools'],
    timeout: 300,
  )
endforeach

# Faults of different kinds. Without any named, the script takes them all.
test(
  'runner.reproductions',
  find_program('check_reproductions.py'),
  args: [
    graphlet_cts,
    'memset_is_one_element_short',
    'node_update_keeps_grid',
    'removed_edge_stays',
    'dependents_stop_at_128',
    'user_object_is_destroyed_twice',
    'capture_mode_is_ignored',
    'per_thread_launch_uses_the_legacy_stream',
    '--include',
    cuda_include,
  ],
  depends: [faulty_drop_in, reference_drop_in, reference_driver],
  suite: ['unit', 'tools'],
  timeout: 600,
)

test(
  'every-area-has-tests',
  find_program('check-areas'),
  args: [graphlet_cts, cell_areas],
  suite: 'conformance',
)
