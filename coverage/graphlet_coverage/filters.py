"""Describes a set of cells in few globs, for `graphlet-cts run --filter`."""

from collections import defaultdict

from .profile import is_cell, to_bits


def globs_for(tests: list[str], wanted: int) -> list[str]:
    """Globs that together match exactly the cells among `wanted`.

    Each starts as the name of a cell that no glob matches yet. Its parts then give way to `*`,
    one by one, wherever that lets in no unwanted cell.
    """
    members: dict[str, list[int]] = defaultdict(list)
    for index, name in enumerate(tests):
        if is_cell(name):
            for key in ("cell", _shape(name), *_parts(name)):
                members[key].append(index)
    having = defaultdict(int, {key: to_bits(ids, len(tests)) for key, ids in members.items()})
    unwanted = having["cell"] & ~wanted

    def matching(name: str, parts: list[str]) -> int:
        bits = having[_shape(name)] if len(parts) == len(_parts(name)) else having["cell"]
        for part in parts:
            bits &= having[part]
        return bits

    left = having["cell"] & wanted
    if left and not unwanted:
        return ["*"]
    globs = []
    while left:
        name = tests[(left & -left).bit_length() - 1]
        kept = _parts(name)
        for part in reversed(_parts(name)):
            fewer = [other for other in kept if other != part]
            if not matching(name, fewer) & unwanted:
                kept = fewer
        globs.append(_glob(name, kept))
        left &= ~(matching(name, kept) & having[_shape(name)])
    return globs


def _parts(name: str) -> list[str]:
    """The cell "a.b/x=1" has the parts "a.", ".b" and "/x=1"."""
    head, *values = name.split("/")
    area, test = head.split(".")
    return [f"{area}.", f".{test}", *(f"/{value}" for value in values)]


def _shape(name: str) -> str:
    return "axes:" + ",".join(value.split("=")[0] for value in name.split("/")[1:])


def _glob(name: str, kept: list[str]) -> str:
    area, test, *values = _parts(name)
    glob = (area if area in kept else "*.") + (test[1:] if test in kept else "*")
    glob += "".join(value if value in kept else "/*" for value in values)
    while glob.endswith("*/*"):
        glob = glob.removesuffix("/*")
    return glob
