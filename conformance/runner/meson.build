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
  input: 'reports/page/page.hpp.in',
  output: 'page.hpp',
  configuration: {
    'MARKUP': fs.read('reports/page/report.html'),
    'STYLE': fs.read('reports/page/report.css'),
    'SCRIPT': fs.read('reports/page/report.js'),
  },
)

# The tables from which `reproduce` knows every call.
declared_api = custom_target(
  input: [kernels_ptx, kernel_sources],
  output: 'declared_api.inc',
  command: [find_program('trace/describe_api.py'), '@INPUT@', '--', cpp.cmd_array(), '-isystem', cuda_include],
  depend_files: 'trace/describe_api.py',
  capture: true,
)

# When it optimises, g++ 12 warns of its own std::string.
is_gcc_12 = cpp.get_id() == 'gcc' and cpp.version().version_compare('<13')
false_alarms = is_gcc_12 ? ['-Wno-restrict', '-Wno-maybe-uninitialized'] : []

# All of graphlet-cts but its cells, main() included.
runner_dep = declare_dependency(
  link_with: static_library(
    'runner',
    'base/files.cpp',
    'base/locations.cpp',
    'base/text.cpp',
    'commands/entry_points_command.cpp',
    'commands/faults_command.cpp',
    'commands/in_process.cpp',
    'commands/main.cpp',
    'commands/merge_command.cpp',
    'commands/patience.cpp',
    'commands/random_command.cpp',
    'commands/reproduce_command.cpp',
    'commands/reproduce_script.cpp',
    'commands/run.cpp',
    'execution/batch.cpp',
    'execution/diagnosis.cpp',
    'execution/drivers.cpp',
    'execution/executor.cpp',
    'execution/find_difference.cpp',
    'execution/record_job.cpp',
    'execution/replay_job.cpp',
    'execution/reproduction.cpp',
    'execution/search.cpp',
    'execution/selection.cpp',
    'execution/supervisor.cpp',
    'execution/trials.cpp',
    'execution/worker.cpp',
    'isolation/channel.cpp',
    'isolation/job.cpp',
    'isolation/process.cpp',
    'reports/compare.cpp',
    'reports/reports.cpp',
    'reports/summary.cpp',
    'reports/terminal.cpp',
    'reports/update_rules.cpp',
    'results/baseline.cpp',
    'results/causes.cpp',
    'results/expectations.cpp',
    'results/groups.cpp',
    'results/json_reader.cpp',
    'results/merge.cpp',
    'results/read_results.cpp',
    'results/releases.cpp',
    'results/results.cpp',
    'results/write_results.cpp',
    'trace/api.cpp',
    'trace/arguments.cpp',
    'trace/call_trace.cpp',
    'trace/difference.cpp',
    'trace/fields.cpp',
    'trace/host_memory.cpp',
    'trace/names.cpp',
    'trace/program.cpp',
    'trace/recorder.cpp',
    'trace/recording.cpp',
    'trace/reduce.cpp',
    'trace/replay.cpp',
    'trace/source.cpp',
    'trace/statements.cpp',
    declared_api,
    cpp_args: false_alarms,
    dependencies: [faults_dep, random_dep, dependency('CLI11'), dependency('nlohmann_json')],
  ),
  dependencies: random_dep,
)
