import os

import pytest


@pytest.fixture
def ready(machine):
    """A machine that has all that `./run conformance` needs."""
    for name in ["g++", "meson", "ninja", "pkg-config", "apt-get"]:
        machine.program(name)
    machine.program("sudo", 'exec "$@"')
    machine.program("apt-cache", "echo '  Candidate: 1.0'")
    machine.program("graphlet-cts", folder=machine.checkout / "build/conformance")
    machine.toolkit(machine.cuda)
    return machine


def run(machine, *arguments, **env):
    return machine.run("run", *arguments, CUDA_PATH=str(machine.cuda), **env)


def without_library(machine, *names):
    machine.program("pkg-config", f"case $2 in {'|'.join(names)}) exit 1; esac")


def test_a_ready_machine_builds_and_runs_without_apt(ready):
    assert run(ready, "conformance", "--filter", "a.*").returncode == 0
    assert ready.calls("graphlet-cts") == ["graphlet-cts run --filter a.*"]
    assert len(ready.calls("meson")) == len(ready.calls("ninja")) == 1
    assert ready.calls("apt-get") == []


def test_a_configured_build_is_kept(ready):
    (ready.checkout / "build/build.ninja").touch()
    assert run(ready, "conformance").returncode == 0
    assert ready.calls("meson") == []


def test_a_case_that_was_copied_in_is_found(ready):
    (ready.checkout / "build/build.ninja").touch()
    os.utime(ready.checkout / "build/build.ninja", (0, 0))
    assert run(ready, "conformance").returncode == 0
    assert ready.calls("ninja")[0].endswith(" reconfigure")


@pytest.mark.parametrize("status", [1, 2])
def test_the_status_of_the_suite_is_passed_on(ready, status):
    ready.program("graphlet-cts", f"exit {status}", folder=ready.checkout / "build/conformance")
    assert run(ready, "conformance").returncode == status


@pytest.mark.parametrize("tool", ["meson", "ninja"])
def test_a_failed_build_could_not_run(ready, tool):
    ready.program(tool, "exit 1")
    assert run(ready, "conformance").returncode == 2
    assert ready.calls("graphlet-cts") == []


def test_only_what_the_job_lacks_is_installed(ready):
    without_library(ready, "fmt", "benchmark")
    assert run(ready, "conformance").returncode == 0
    assert ready.calls("apt-get")[-1].endswith("--no-install-recommends libfmt-dev")


@pytest.mark.parametrize("arguments", [["--no-install", "test"], ["test", "--no-install"]])
def test_no_install_names_all_that_is_missing(ready, arguments):
    without_library(ready, "fmt")
    result = run(ready, *arguments)
    assert result.returncode == 2
    assert "missing: libfmt-dev" in result.stderr
    assert "missing: lcov" in result.stderr
    assert ready.calls("apt-get") == ready.calls("meson") == []


@pytest.mark.parametrize("options", [[], ["--no-install"]])
def test_the_tests_run_with_no_network_and_no_lcov(ready, options):
    ready.program("apt-get", "exit 100")
    result = run(ready, "test", *options)
    assert result.returncode == 0
    assert "missing: lcov" in result.stderr
    assert ready.calls("meson")[-1].startswith("meson test ")


def test_the_tools_of_the_tests_are_installed_where_they_can_be(ready):
    assert run(ready, "test").returncode == 0
    assert " lcov" in ready.calls("apt-get")[-1]


def test_an_optional_package_alone_needs_no_network(ready):
    without_library(ready, "vulkan")
    result = run(ready, "conformance")
    assert result.returncode == 0
    assert "optional, and missing: libvulkan-dev" in result.stderr
    assert ready.calls("apt-get") == []


@pytest.mark.parametrize(
    ("candidate", "installed"), [("1.0", "libfmt-dev libvulkan-dev"), ("(none)", "libfmt-dev")]
)
def test_an_optional_package_comes_along_where_it_exists(ready, candidate, installed):
    without_library(ready, "vulkan", "fmt")
    ready.program("apt-cache", f"echo '  Candidate: {candidate}'")
    run(ready, "conformance")
    assert ready.calls("apt-get")[-1].endswith(installed)


def test_a_failed_install_stops_the_job(ready):
    without_library(ready, "fmt")
    ready.program("apt-get", "exit 100")
    result = run(ready, "conformance")
    assert result.returncode == 2
    assert "could not install libfmt-dev" in result.stderr


def test_without_apt_the_packages_are_named(ready):
    without_library(ready, "fmt")
    (ready.bin / "apt-get").unlink()
    result = run(ready, "conformance")
    assert result.returncode == 2
    assert "libfmt-dev" in result.stderr
    assert "no apt-get" in result.stderr


def test_a_toolkit_is_fetched_only_with_leave(ready):
    ready.program("find-toolkit", "exit 1", folder=ready.checkout / "scripts")
    ready.program("fetch-toolkit", folder=ready.checkout / "scripts")
    assert "missing: a CUDA toolkit" in run(ready, "conformance", "--no-install").stderr
    assert ready.calls("fetch-toolkit") == []
    assert run(ready, "conformance").returncode == 0
    assert len(ready.calls("fetch-toolkit")) == 1


def test_cuda_core_is_installed_only_with_leave_and_never_over_the_users_own(ready):
    pins = ready.checkout / "conformance/subjects/cuda_core/requirements.txt"
    pins.parent.mkdir(parents=True)
    pins.write_text("cuda-core==1\n")
    ready.program("python3", 'case "$*" in *cuda.core*) exit 1;; esac')
    ready.program("python", folder=ready.checkout / ".cuda-core/bin")
    subject = ["conformance", "--subject", "cuda-core"]

    assert run(ready, *subject, GRAPHLET_PYTHON="mine").returncode == 0
    assert "missing: cuda.core" in run(ready, *subject, "--no-install").stderr
    assert run(ready, *subject).returncode == run(ready, *subject).returncode == 0
    assert len([call for call in ready.calls("python") if "pip install" in call]) == 1


@pytest.mark.parametrize(("arguments", "status"), [([], 2), (["tset"], 2), (["--help"], 0)])
def test_usage(machine, arguments, status):
    result = run(machine, *arguments)
    assert result.returncode == status
    assert "./run" in result.stdout + result.stderr


def test_a_test_without_its_tool_is_skipped_by_name(machine):
    machine.program("git", "exit 3")
    assert machine.run("scripts/if-present", "git", "git").returncode == 3
    result = machine.run("scripts/if-present", "git,lcov", "git")
    assert result.returncode == 77
    assert "lcov" in result.stdout
    required = machine.run("scripts/if-present", "lcov", "git", GRAPHLET_REQUIRE_TOOLS="1")
    assert required.returncode == 1
