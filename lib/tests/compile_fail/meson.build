# The two compilers word their errors differently, so the one that is not building is asked too.
other_id = cpp.get_id() == 'gcc' ? 'clang' : 'gcc'
other = find_program(other_id == 'gcc' ? ['g++'] : ['clang++-19', 'clang++'], required: false)
compilers = {cpp.get_id(): cpp.cmd_array()}
if other.found()
  compilers += {other_id: other.full_path()}
endif

foreach id, compiler : compilers
  test(
    'compile-fail.' + id,
    find_program('check'),
    args: [compiler, '-I' + meson.project_source_root() / 'lib/include', '-isystem' + cuda_include],
    suite: ['unit', 'tools'],
    timeout: 300,
  )
endforeach
