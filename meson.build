project(
  'graphlet',
  'cpp',
  version: '0.1.0',
  meson_version: '>=1.0.1',
  default_options: [
    'b_ndebug=if-release',  # Or else Meson 1.4 and later turn on the standard library's assertions.
    'buildtype=release',
    'cpp_std=c++20',
    'default_library=static',
    'libdir=lib',  # Meson may choose lib64, where Debian's CMake does not look.
    'pkgconfig.relocatable=true',
    'warning_level=3',
  ],
)

fs = import('fs')
cpp = meson.get_compiler('cpp')
build_suite = get_option('suite').disable_auto_if(meson.is_subproject()).allowed()

# Designated initialisers leave fields out on purpose: that is how an update names only what changes.
add_project_arguments('-Wno-missing-field-initializers', language: 'cpp')

# Coverage is of the library alone, wherever its inline functions are compiled.
measured = get_option('b_coverage') and cpp.get_id() == 'gcc'
if measured
  add_project_arguments(
    '-fprofile-filter-files=/lib/src/;/lib/include/graphlet/',
    '-fprofile-update=atomic',
    language: 'cpp',
  )
endif

toolkit = run_command(
  'scripts/find-toolkit',
  build_suite ? 'nvcc' : 'headers',
  get_option('toolkit'),
  check: false,
)
if toolkit.returncode() != 0
  error(
    'missing: a CUDA toolkit, 12.8 or newer.\n' + toolkit.stderr()
    + 'Name one with -Dtoolkit=FOLDER, or let ./run test fetch one into the checkout.',
  )
endif
toolkit = toolkit.stdout().strip().split('\n')
cuda_root = toolkit[0]
cuda_include = toolkit[1]
cuda_libraries = toolkit[2]
cuda_version = toolkit[3]
cuda_headers = declare_dependency(compile_args: '-isystem' + cuda_include)
summary({'CUDA toolkit': '@0@ in @1@'.format(cuda_version, cuda_root), 'Suite': build_suite})

subdir('lib')
subdir('packaging')
if not build_suite
  subdir_done()
endif

nvcc = find_program(cuda_root / 'bin/nvcc')
bin2c = find_program('bin2c', dirs: cuda_root / 'bin')

# Code for one major version runs on its later minor ones. Two passes through the front end, with
# and without clusters, serve them all.
known_gpus = run_command(nvcc, '--list-gpu-code', check: true).stdout().split()
linked_gpu_targets = []
foreach gpu, features : {'75': '75', '80': '75', '90': '90', '100': '90', '120': '90'}
  if 'sm_' + gpu in known_gpus
    linked_gpu_targets += '-gencode=arch=compute_@0@,code=sm_@1@'.format(features, gpu)
  endif
endforeach
gpu_targets = ['-gencode=arch=compute_90,code=compute_90'] + linked_gpu_targets

compile_kernels = [nvcc, '-std=c++20', '-MD', '-MF', '@DEPFILE@', '-o', '@OUTPUT@', '@INPUT@']

# For objects that nvcc built. The runtime is static, so an installed suite needs only a driver.
cudart_dep = declare_dependency(
  dependencies: [
    cuda_headers,
    cpp.find_library('cudart_static', dirs: cuda_libraries),
    cpp.find_library('rt', required: false),
    dependency('dl'),
    dependency('threads'),
  ],
)

missing = []
foreach name, package : {
  'gtest': 'libgtest-dev',
  'gmock': 'libgmock-dev',
  'CLI11': 'libcli11-dev',
  'nlohmann_json': 'nlohmann-json3-dev',
  'fmt': 'libfmt-dev',
}
  if not dependency(name, required: false, allow_fallback: false).found()
    missing += '@0@ (@1@)'.format(name, package)
  endif
endforeach
if missing.length() > 0
  error(
    'missing: ' + ', '.join(missing) + '.\n'
    + './run test installs them. The library alone needs none: -Dsuite=disabled.',
  )
endif

subdir('scripts')
subdir('coverage')
subdir('regressions')
subdir('conformance')
subdir('packaging/tests')
subdir('conformance/runner/tests')
subdir('benchmarks')

# For programs that use the library, and choose their driver as any such program does.
expect_output = find_program('scripts/expect-output')
on_gpu = {'env': {'GRAPHLET_DRIVER': ''}, 'suite': ['examples', 'gpu'], 'is_parallel': false}
on_reference = {
  'env': {'GRAPHLET_DRIVER': reference_path},
  'suite': ['examples', 'reference'],
  'depends': reference_driver,
}
subdir('lib/examples')
subdir('docs/samples')
subdir('lib/tests/compile_fail')
subdir('lib/tests')

test(
  'every-case-is-built',
  find_program('scripts/check-regressions'),
  args: [graphlet_cts, meson.current_source_dir() / 'regressions'],
  suite: 'regressions',
)
