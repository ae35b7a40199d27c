# Every NAME.cpp here is a case, and NAME.cu holds its kernels.
folder = run_command('env', 'LC_ALL=C', 'ls', meson.current_source_dir(), check: true).stdout().split('\n')

# Meson cannot watch a folder, but it runs again when a file that it gave to a command changes.
# Git's log of HEAD changes with each pull, and so a colleague's case is built.
git = find_program('git', required: false)
if git.found()
  head_log = run_command(git, '-C', meson.current_source_dir(), 'rev-parse', '--git-path', 'logs/HEAD', check: false)
  run_command('true', meson.current_source_dir() / head_log.stdout().strip(), check: true)
endif

regression_names = []
regression_sources = []
foreach file : folder
  name = fs.stem(file)
  if file.endswith('.cpp')
    regression_names += name
    regression_sources += files(file)
  elif file.endswith('.cu')
    fatbin = custom_target(
      input: file,
      output: name + '.fatbin',
      depfile: name + '.fatbin.d',
      command: compile_kernels + ['-fatbin'] + gpu_targets,
    )
    regression_sources += custom_target(
      input: fatbin,
      output: name + '.fatbin.h',
      command: [bin2c, '--static', '--const', '--type', 'longlong', '--name', name + '_fatbin', '@INPUT@'],
      capture: true,
    )
  endif
endforeach
