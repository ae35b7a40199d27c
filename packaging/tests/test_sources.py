"""Builds HEAD from each form in which its sources travel. Slow: `.ci/run sources` runs it."""

import json
import shutil

import pytest
from conftest import CONSUMER, SOURCE, call, outcomes

QUICK = ["-Dbuildtype=plain", "-Dunity=on", "-Dunity_size=1000"]


def run_the_suite(checkout):
    call("meson", "setup", "build", *QUICK, cwd=checkout)
    call("./run", "conformance", "--no-install", "--driver", "reference", cwd=checkout)
    return outcomes(checkout / "build/reports/conformance")


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone") / "graphlet"
    call("git", "clone", "--quiet", SOURCE.as_uri(), folder)
    return folder, run_the_suite(folder)


@pytest.fixture(scope="module")
def archive(clone):
    call("meson", "dist", "-C", clone[0] / "build", "--no-tests", "--formats", "gztar")
    (path,) = clone[0].glob("build/meson-dist/*.tar.gz")
    return path


def unpack(archive, folder):
    folder.mkdir(parents=True)
    call("tar", "-xf", archive, "-C", folder, "--strip-components=1")
    return folder


def test_a_clone_runs_the_suite(clone):
    assert "pass" in clone[1]


def test_the_archive_runs_the_same_suite(clone, archive, tmp_path):
    assert run_the_suite(unpack(archive, tmp_path / "unpacked")) == clone[1]


def test_a_subproject_needs_only_the_headers_of_cuda(clone, archive, tmp_path):
    project = shutil.copytree(CONSUMER, tmp_path / "consumer")
    unpack(archive, project / "subprojects/graphlet")
    headers = call(SOURCE / "scripts/find-toolkit", "headers").splitlines()[1]
    (tmp_path / "include").symlink_to(headers)

    options = [f"-Dgraphlet:toolkit={tmp_path}", "--force-fallback-for=graphlet"]
    log = call("meson", "setup", "build", *QUICK, *options, cwd=project)
    assert "nvcc" not in log
    assert "gtest" not in log.lower()
    assert json.loads(call("meson", "introspect", "build", "--tests", cwd=project)) == []
    call("ninja", "-C", project / "build")
    driver = clone[0] / "build/conformance/reference/libgraphlet-reference.so"
    assert call(project / "build/consumer", GRAPHLET_DRIVER=driver) == "42\n"
