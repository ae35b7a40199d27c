project(
  'graphlet',
  'cpp',
  version: '0.1.0',
  meson_version: '>=1.0.1',
  default_options: ['cpp_std=c++20', 'warning_level=3', 'buildtype=release', 'default_library=static'],
)

# Designated initialisers leave fields out on purpose: that is how an update names only what changes.
add_project_arguments('-Wno-missing-field-initializers', language: 'cpp')

nvcc = find_program('nvcc')
cuda_root = import('fs').parent(import('fs').parent(nvcc.full_path()))
cuda_headers = declare_dependency(compile_args: ['-isystem', cuda_root / 'include'])

subdir('lib')
subdir('conformance')
