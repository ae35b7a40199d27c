resize_copy = executable('resize_copy', 'resize_copy.cpp', dependencies: graphlet_dep)
resized = 'patched: ################################................................'
test('gpu.example.resize_copy', expect_output, args: [resized, resize_copy], kwargs: on_gpu)
test('reference.example.resize_copy', expect_output, args: [resized, resize_copy], kwargs: on_reference)

foreach name, output : {
  'token_loop': 'rebuilt updated updated updated updated graph',
  'borrowed_graph': 'cccc',
}
  example = executable(name, name + '.cpp', dependencies: graphlet_dep)
  test('gpu.example.' + name, expect_output, args: [output, example], kwargs: on_gpu)
  test('reference.example.' + name, expect_output, args: [output, example], kwargs: on_reference)
endforeach

# The CUDA runtime starts only on NVIDIA's driver.
runtime_kernels = executable(
  'runtime_kernels',
  custom_target(
    input: 'runtime_kernels.cu',
    output: 'runtime_kernels.o',
    depfile: 'runtime_kernels.o.d',
    command: compile_kernels + gpu_targets + ['-c', '-Xcompiler=-fPIC', '-I' + meson.project_source_root() / 'lib/include'],
  ),
  dependencies: [graphlet_dep, cudart_dep],
  link_language: 'cpp',
)
test('gpu.example.runtime_kernels', expect_output, args: ['3 5 7 9 11 21 31 41 ', runtime_kernels], kwargs: on_gpu)
