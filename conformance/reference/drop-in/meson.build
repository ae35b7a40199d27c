# The reference driver again, under NVIDIA's name. It has a folder of its own, which is on no search
# path and in no rpath, so that it takes a real driver's place only for a program that names it.
reference_drop_in = shared_library(
  'cuda',
  soversion: '1',
  dependencies: reference_dep,
  install: true,
  install_dir: get_option('libdir') / 'graphlet/drop-in',
)
drop_in_folder = meson.current_build_dir()
