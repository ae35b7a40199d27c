import itertools
import random
from fnmatch import fnmatchcase

import pytest
from graphlet_coverage.filters import globs_for
from graphlet_coverage.profile import to_bits

PATHS = ["clone", "clone_twice", "explicit"]
TESTS = sorted(
    [
        f"{test}/mem={mem}/path={path}"
        for test, mem, path in itertools.product(["a.b", "a.bb", "aa.b"], ["pool", "vmm"], PATHS)
    ]
    + [f"c.b/path={path}" for path in PATHS]
    + ["regression.b", "regression.c", "unit A.b"]
)


def globs(wanted):
    return globs_for(TESTS, to_bits(map(TESTS.index, wanted), len(TESTS)))


@pytest.mark.parametrize("seed", range(200))
def test_the_globs_match_exactly_the_wanted_cells(seed):
    rng = random.Random(seed)
    wanted = set(rng.sample(TESTS, rng.randrange(len(TESTS) + 1)))
    found = globs(wanted)
    matched = {name for name in TESTS if any(fnmatchcase(name, glob) for glob in found)}
    assert matched - {"unit A.b"} == wanted - {"unit A.b"}


@pytest.mark.parametrize("glob", ["*", "regression.*", "a.*", "*.*/mem=vmm/*", "c.*/path=clone"])
def test_a_simple_set_gets_one_glob(glob):
    assert globs(name for name in TESTS if fnmatchcase(name, glob)) == [glob]
