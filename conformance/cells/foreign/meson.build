# Only the oldest architecture's features, so that CUB goes through the front end once.
runtime_targets = ['-gencode=arch=compute_75,code=compute_75']
foreach gpu : ['75', '80', '90', '100', '120']
  if 'sm_' + gpu in known_gpus
    runtime_targets += '-gencode=arch=compute_75,code=sm_' + gpu
  endif
endforeach

scene_sources += files('captured.cpp', 'module_functions.cpp', 'work.cpp')
scene_sources += custom_target(
  input: 'runtime_calls.cu',
  output: 'runtime_calls.o',
  depfile: 'runtime_calls.o.d',
  command: compile_kernels + ['-c', '-Xcompiler=-fPIC'] + runtime_targets,
)
