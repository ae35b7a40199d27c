#!/usr/bin/env python3
"""Prints the tables of api.cpp: what the CUDA headers declare, and the suite's kernels.

describe_api.py KERNELS_PTX KERNEL_SOURCE... -- COMPILER [OPTION...]
"""

from __future__ import annotations

import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

DECLARATION = re.compile(r"(const )?([\w ]+?) ?(\*[* ]*(?:const)?)? ?\b(\w+) ?(\[.*\])?")
OPENING = re.compile(r"\s*(?:struct|union)\s*\w*\s*\{")
# Integers by their definition, but not by their use.
SPECIAL = {
    "CUdeviceptr": "address",
    "CUgraphConditionalHandle": "handle",
    "CUmemGenericAllocationHandle": "handle",
}
PRIMITIVE = {
    "void": "none",
    "char": "character",
    "float": "real",
    "double": "real",
    "int": "integer",
    "long long": "integer",
}


@dataclass(frozen=True)
class Member:
    name: str
    type: str
    stars: int
    constant: bool


def end_of_braces(text: str, start: int) -> int:
    """The place of the brace that closes the one before `start`."""
    depth = 1
    for brace in re.finditer(r"[{}]", text[start:]):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return start + brace.start()
    raise ValueError("a brace is not closed")


class Header:
    def __init__(self, text: str) -> None:
        self.text = re.sub(r"\s+", " ", text)
        self.aliases = {new: old for old, new in re.findall(r"typedef (CU\w+) (CU\w+);", self.text)}
        self.plain_names: dict[str, str] = {
            old: new for new, old in self.aliases.items() if re.fullmatch(new + r"_v\d", old)
        }
        self.handles = set(re.findall(r"typedef struct \w+ ?\* ?(CU\w+);", self.text))
        self.callbacks = set(re.findall(r"typedef \w+ \( ?\*(CU\w+)\)", self.text))
        self.enums = {
            self.resolve(name): re.findall(r"(?:^|,) ?(\w+)", body)
            for body, name in re.findall(r"typedef enum \w* ?\{(.*?)\} ?(\w+);", self.text)
            if name.startswith("CU")
        }
        self.bodies: dict[str, str] = {}
        for opening in re.finditer("typedef" + OPENING.pattern, self.text):
            end = end_of_braces(self.text, opening.end())
            name = self.text[end + 1 : self.text.index(";", end)].strip()
            if name.startswith("CU"):
                self.bodies[self.resolve(name)] = self.text[opening.end() : end]

    def resolve(self, name: str) -> str:
        """One name for all aliases of a type: the one without a version, where there is one."""
        while name in self.aliases:
            name = self.aliases[name]
        return self.plain_names.get(name, name)

    def basic(self, name: str) -> str:
        for basic, names in (
            ("handle", self.handles),
            ("callback", self.callbacks),
            ("enumeration", self.enums),
            ("structure", self.bodies),
        ):
            if name in names:
                return basic
        return (SPECIAL | PRIMITIVE).get(name, "natural")

    def declared(self, declaration: str) -> Member | None:
        found = DECLARATION.fullmatch(declaration.strip())
        if found is None:
            return None
        return Member(found[4], self.resolve(found[2]), (found[3] or "").count("*"), bool(found[1]))

    def parameters(self, text: str) -> list[Member]:
        return [member for part in text.split(",") if (member := self.declared(part))]

    def leaves(self, body: str, prefix: str = "") -> Iterator[Member]:
        """A structure's members, with those of inner structures and unions as `outer.inner`."""
        while body.strip():
            if opening := OPENING.match(body):
                end = end_of_braces(body, opening.end())
                name, _, rest = body[end + 1 :].partition(";")
                if "[" not in name:
                    inner = prefix + name.strip() + "." if name.strip() else prefix
                    yield from self.leaves(body[opening.end() : end], inner)
            else:
                declaration, _, rest = body.partition(";")
                member = self.declared(declaration)
                if member and (member.stars or member.type not in self.bodies):
                    yield Member(prefix + member.name, member.type, member.stars, member.constant)
                elif member and "[" not in declaration:
                    yield from self.leaves(self.bodies[member.type], f"{prefix}{member.name}.")
            body = rest

    def row(self, owner: str, member: Member, offset: str, size: str) -> str:
        basic = self.basic(member.type)
        whole = "0" if basic == "none" else f"sizeof({member.type})"
        return (
            f'{{"{owner}", "{member.name}", "{member.type}", Basic::{basic}, {member.stars}, '
            f"{str(member.constant).lower()}, {whole}, {offset}, {size}}},"
        )


def shape(parameters: list[Member]) -> list[tuple[str, int]]:
    return [(member.type, member.stars) for member in parameters]


def print_table(kind: str, name: str, rows: list[str]) -> None:
    print(f"const {kind} declared_{name}[] = {{", *rows, "};", sep="\n")


def print_kernels(ptx: Path, sources: list[Path]) -> None:
    kernels = []
    for name, text in re.findall(r"\.entry (\w+)\((.*?)\)", ptx.read_text(), re.DOTALL):
        parameters = re.findall(r"\.param.*?\.[busf](\d+) [^,\[]*(?:\[(\d+)\])?", text)
        sizes = ", ".join(str(int(bits) // 8 * int(count or 1)) for bits, count in parameters)
        kernels.append(f'{{"{name}", {{{sizes}}}}},')
    print_table("KernelLayout", "kernels", kernels)
    texts = [f'{{"{file.name}", R"source({file.read_text()})source"}},' for file in sources]
    print_table("SourceFile", "sources", texts)


def print_api(compiler: list[str]) -> None:
    header = Header(
        subprocess.run(
            [*compiler, "-E", "-P", "-x", "c++", "-"],
            input="#include <cuda.h>\n#include <cudaTypedefs.h>\n",
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        ).stdout
    )
    symbols = {
        (name, tuple(shape(header.parameters(text)))): name + suffix
        for name, suffix, text in re.findall(r"CUresult (cu\w+?)(_v\d)? ?\((.*?)\);", header.text)
    }
    # A name stands for its symbol, unless an older header declares two signatures side by side.
    declared = Counter(name for name, _ in symbols)
    functions, members = [], []
    for name, version, text in re.findall(r"\*PFN_(cu\w+)_v(\d+)\) ?\((.*?)\);", header.text):
        parameters = header.parameters(text)
        symbol = symbols.get((name, tuple(shape(parameters))), "")
        spelling = name if declared[name] == 1 else symbol
        functions.append(f'{{"{name}", {version}, "{symbol}", "{spelling}"}},')
        for index, member in enumerate(parameters):
            size = "sizeof(void*)" if member.stars else f"sizeof({member.type})"
            members.append(header.row(f"{name}_v{version}", member, str(8 * index), size))
    for name, body in header.bodies.items():
        for member in header.leaves(body):
            size = f"sizeof(decltype({name}::{member.name}))"
            members.append(header.row(name, member, f"offsetof({name}, {member.name})", size))
    enumerators = [
        f'{{"{enum}", "{name}", {name}}},' for enum, names in header.enums.items() for name in names
    ]
    print_table("Function", "functions", functions)
    print_table("Member", "members", members)
    print_table("Enumerator", "enumerators", enumerators)


def main() -> None:
    divider = sys.argv.index("--")
    print_kernels(Path(sys.argv[1]), [Path(source) for source in sys.argv[2:divider]])
    print_api(sys.argv[divider + 1 :])


if __name__ == "__main__":
    main()
