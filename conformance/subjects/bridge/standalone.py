"""Makes a script stand alone, by copying in what it uses of its subject's support.py."""

import ast
import re

import numpy


def noise_start(content: bytes) -> tuple[int, bytes]:
    """Where in the noise of harness/workload.cpp a region's bytes begin, and the noise there."""
    words = numpy.random.RandomState(1).randint(2**32, size=65521 + len(content), dtype="uint32")
    pool: bytes = words.astype("uint8").tobytes()
    start = pool.index(content[:16])
    return start, pool[start : start + len(content)]


def _used(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def _defined(statement: ast.stmt) -> set[str]:
    """The names that it binds. A bare call, which binds none, belongs to the names that it uses."""
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {alias.asname or alias.name for alias in statement.names}
    if isinstance(statement, ast.AnnAssign):
        return _used(statement.target)
    return _used(statement.targets[0] if isinstance(statement, ast.Assign) else statement)


def standalone(script: str, support: str) -> str:
    tree = ast.parse(script)
    lines = support.splitlines(keepends=True)
    wanted = _used(tree) | {"device"}
    imported = {
        name
        for each in tree.body
        if isinstance(each, ast.Import | ast.ImportFrom)
        and getattr(each, "module", "") != "support"
        for name in _defined(each)
    }
    parts: list[str] = []
    for statement in reversed(ast.parse(support).body):
        wanted -= imported
        if not _defined(statement) & wanted:
            continue
        if isinstance(statement, ast.ImportFrom):
            statement.names = [alias for alias in statement.names if alias.name in wanted]
        if isinstance(statement, ast.Import | ast.ImportFrom):
            parts.append(ast.unparse(statement) + "\n")
            continue
        wanted |= _used(statement)
        decorators = getattr(statement, "decorator_list", [])
        text = "".join(lines[statement.lineno - len(decorators) - 1 : statement.end_lineno])
        parts.append(text if isinstance(statement, ast.Expr) else "\n" + text)
    copied = "".join(reversed(parts))
    imports = re.compile(r"^from support import (\([^)]*\)|.*)\n", re.MULTILINE)
    if imports.search(script):
        return imports.sub(lambda _: copied, script)
    return f"{copied}\n{script}"
