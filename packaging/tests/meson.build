test(
  'installed-tree',
  if_present,
  args: ['pytest,cmake,pkg-config', pytest, files('test_installed.py')],
  env: {'BUILD': meson.project_build_root(), 'LDFLAGS': get_option('b_coverage') ? '--coverage' : ''},
  depends: [graphlet_cts, graphlet_lib, reference_driver, reference_drop_in],
  suite: ['unit', 'tools'],
  timeout: 600,
)
