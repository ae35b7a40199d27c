# One layer, exported in three ways.
forwarding = declare_dependency(
  link_whole: [
    reference_symbols,
    static_library(
      'forwarding',
      'forwarding_layer.cpp',
      cpp_args: '-DGRAPHLET_REFERENCE_DRIVER="@0@"'.format(reference_path),
      include_directories: conformance_include,
      dependencies: graphlet_dep.partial_dependency(compile_args: true, includes: true),
    ),
  ],
  dependencies: dependency('dl'),
)
layers = {
  'DROP_IN': shared_library('cuda', soversion: '1', dependencies: forwarding),
  'PRELOADED': shared_module('preloaded', 'preloaded_layer.cpp', dependencies: [cuda_headers, dependency('dl')]),
  'FAULTY': faulty_drop_in,
}
foreach name : ['no_lookup', 'only_lookup']
  layers += {
    name.to_upper(): shared_module(
      name,
      link_args: '-Wl,--version-script=' + meson.current_source_dir() / name + '.map',
      link_depends: name + '.map',
      dependencies: forwarding,
    ),
  }
endforeach

layer_paths = {'CTS': graphlet_cts.full_path()}
layer_files = [graphlet_cts, reference_driver]
foreach name, layer : layers
  layer_paths += {name: layer.full_path()}
  layer_files += layer
endforeach
test(
  'layers',
  if_present,
  args: ['pytest', pytest, files('test_layers.py')],
  env: layer_paths,
  depends: layer_files,
  suite: ['conformance', 'tools'],
  timeout: 600,
)
