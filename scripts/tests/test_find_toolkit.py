import platform


def find(machine, *arguments, **env):
    return machine.run("scripts/find-toolkit", *arguments, **env)


def test_a_wrapper_on_the_path_leads_to_its_toolkit(machine):
    cuda = machine.cuda
    machine.toolkit(cuda, 12080)
    machine.program("nvcc", f"echo '#$ _HERE_={cuda}/bin' >&2")
    expected = [str(cuda), f"{cuda}/include", f"{cuda}/lib", "12.8"]
    assert find(machine, "nvcc").stdout.splitlines() == expected


def test_the_layout_of_conda(machine):
    prefix = f"targets/{platform.machine()}-linux"
    machine.toolkit(machine.cuda, prefix=prefix)
    found = find(machine, "nvcc", machine.cuda).stdout.splitlines()
    assert found[1:3] == [f"{machine.cuda}/{prefix}/include", f"{machine.cuda}/{prefix}/lib"]


def test_an_old_toolkit_is_passed_over_aloud(machine, tmp_path):
    machine.toolkit(tmp_path / "old", 12000)
    machine.toolkit(machine.cuda)
    result = find(machine, "nvcc", CUDA_PATH=tmp_path / "old", CUDA_HOME=machine.cuda)
    assert result.stdout.splitlines()[0] == str(machine.cuda)
    assert "old is too old" in result.stderr


def test_a_named_root_is_the_only_candidate(machine):
    machine.toolkit(machine.cuda)
    result = find(machine, "nvcc", "/nowhere", CUDA_PATH=machine.cuda)
    assert result.returncode == 1
    assert "/nowhere has no cuda.h" in result.stderr


def test_the_library_alone_needs_no_nvcc(machine):
    machine.toolkit(machine.cuda)
    (machine.cuda / "bin/nvcc").unlink()
    assert find(machine, "headers", machine.cuda).returncode == 0
    assert find(machine, "nvcc", machine.cuda).returncode == 1
