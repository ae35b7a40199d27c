library_samples = executable('library', 'library.cpp', dependencies: [graphlet_dep, kernels_dep])
sample_error = 'cannot update kernel node 1: argument 1 of add takes 4 bytes, not 8 (CUDA_ERROR_INVALID_VALUE)'
test('gpu.docs.library', expect_output, args: [sample_error, library_samples], kwargs: on_gpu)
test('reference.docs.library', expect_output, args: [sample_error, library_samples], kwargs: on_reference)

test('docs.samples', find_program('check'), args: meson.project_source_root(), suite: ['unit', 'tools'])
