# A GoogleTest program that depends on coverage_hook can record what each of its tests ran.
coverage_hook = declare_dependency()
if measured
  coverage_hook = declare_dependency(
    link_whole: static_library('coverage-hook', 'hook.cpp', dependencies: dependency('gtest')),
  )
  static_library('uncalled', 'uncalled.cpp', cpp_args: '-fkeep-inline-functions', dependencies: graphlet_dep)
endif

tests = meson.current_source_dir() / 'tests'
test(
  'coverage',
  if_present,
  args: ['pytest,lcov', pytest, tests, '--ignore', tests / 'test_pages.py'],
  suite: ['unit', 'tools'],
  timeout: 300,
)
test(
  'coverage-pages',
  if_present,
  args: ['browser', browser_pytest, tests / 'test_pages.py'],
  suite: ['unit', 'tools'],
  timeout: 300,
)
