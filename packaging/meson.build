# The three ways in which another project finds the library.
meson.override_dependency('graphlet', graphlet_dep)

install_subdir(meson.project_source_root() / 'lib/include/graphlet', install_dir: get_option('includedir'))

# The paths in both files are relative to the files, so that an installed tree can be moved.
import('pkgconfig').generate(
  name: 'Graphlet',
  filebase: 'graphlet',
  description: 'CUDA graphs that own what they use, in C++20',
  libraries: ['-L${libdir}', '-lgraphlet', '-ldl', '-pthread'],
  variables: {'cuda_includedir': cuda_include},
  # Naming the compiler's own folder again would break its #include_next.
  extra_cflags: cuda_include == '/usr/include' ? [] : ['-isystem${cuda_includedir}'],
)

cmake_folder = get_option('libdir') / 'cmake/graphlet'
foreach name : ['graphlet-config.cmake', 'graphlet-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    format: 'cmake@',
    configuration: {
      'VERSION': meson.project_version(),
      'LIBDIR': get_option('prefix') / get_option('libdir'),
      'INCLUDEDIR': get_option('prefix') / get_option('includedir'),
      'LIBRARY': get_option('default_library') == 'static' ? 'libgraphlet.a' : 'libgraphlet.so',
      'CUDA_INCLUDE': cuda_include,
    },
    install_dir: cmake_folder,
  )
endforeach
