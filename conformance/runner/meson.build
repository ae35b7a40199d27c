# An installed tree may be moved, so the program finds its files relative to itself.
bin_to_prefix = '.'
foreach part : get_option('bindir').split('/')
  bin_to_prefix = bin_to_prefix / '..'
endforeach
if fs.is_absolute(get_option('bindir'))
  bin_to_prefix = get_option('prefix')
endif
runner_config = configuration_data()
runner_config.set_quoted('GRAPHLET_VERSION', meson.project_version())
runner_config.set_quoted('GRAPHLET_BIN_TO_LIB', bin_to_prefix / get_option('libdir'))
runner_config.set_quoted('GRAPHLET_BIN_TO_DATA', bin_to_prefix / get_option('datadir'))
configure_file(output: 'config.hpp', configuration: runner_config)

configure_file(
  input: 'page/page.hpp.in',
  output: 'page.hpp',
  configuration: {
    'MARKUP': fs.read('page/report.html'),
    'STYLE': fs.read('page/report.css'),
    'SCRIPT': fs.read('page/report.js'),
  },
)

# All of graphlet-cts but its cells, main() included.
runner_dep = declare_dependency(
  link_with: static_library(
    'runner',
    'baseline.cpp',
    'batch.cpp',
    'call_trace.cpp',
    'channel.cpp',
    'child.cpp',
    'compare.cpp',
    'drivers.cpp',
    'executor.cpp',
    'expectations.cpp',
    'faults_command.cpp',
    'files.cpp',
    'groups.cpp',
    'in_process.cpp',
    'locations.cpp',
    'main.cpp',
    'merge.cpp',
    'process.cpp',
    'random_command.cpp',
    'reports.cpp',
    'results.cpp',
    'results_file.cpp',
    'run.cpp',
    'search.cpp',
    'selection.cpp',
    'supervisor.cpp',
    'terminal.cpp',
    'text.cpp',
    'update_rules.cpp',
    'worker.cpp',
    dependencies: [faults_dep, random_dep, dependency('CLI11'), dependency('nlohmann_json')],
  ),
  dependencies: random_dep,
)
