"""An adapter acts by running statements. Kept in order, they are the cell as a script."""

import ctypes
import itertools
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from bridge.standalone import noise_start


@dataclass
class Line:
    text: str
    region: str = ""  # The line is left out unless the work uses this region.
    allocates: bool = False  # Such lines come first, since a capture would forbid them.
    raised: bool = False


class Variable:
    """A name in the transcript. The last reference deletes it, as the end of a scope would."""

    def __init__(self, transcript: "Transcript", name: str) -> None:
        self.transcript = transcript
        self.name = name

    def __str__(self) -> str:
        return self.name

    def __del__(self) -> None:
        self.transcript.run(f"del {self.name}")


class Transcript:
    # Set by `reproduce`. It is told before each statement runs, since any may crash.
    on_change: ClassVar[Callable[["Transcript"], None] | None] = None

    def __init__(self, names: dict[str, Any]) -> None:
        self.names = dict(names)
        self.lines: list[Line] = []
        self.ended = False
        self._counts: Counter[str] = Counter()
        self._memory: list[tuple[range, str]] = []
        self._used: set[str] = set()

    def run(self, statement: str, written: str | None = None) -> None:
        """`written` stands for it in the script, if it names what only the suite has."""
        line = self.write(Line(statement if written is None else written))
        try:
            exec(statement, self.names)
        except Exception:
            line.raised = True
            raise

    def let(self, stem: str, expression: str) -> Variable:
        name = self._fresh(stem)
        self.run(f"{name} = {expression}")
        return Variable(self, name)

    def value(self, expression: object) -> Any:
        return eval(str(expression), self.names)

    def write(self, line: Line) -> Line:
        if not self.ended and Transcript.on_change is not None:
            self.lines.append(line)
            Transcript.on_change(self)
        return line

    def text(self) -> str:
        lines = [line for line in self.lines if not line.region or line.region in self._used]
        lines.sort(key=lambda line: not line.allocates)
        while lines and lines[-1].text.startswith("del ") and any(each.raised for each in lines):
            lines.pop()
        passed_over = "with contextlib.suppress(Exception):  # A fair refusal.\n    "
        return "".join(
            (passed_over if line.raised and line is not lines[-1] else "") + line.text + "\n"
            for line in lines
        )

    # Memory

    def at(self, address: int) -> str:
        """An address, by the name of its allocation."""
        for addresses, name in reversed(self._memory):
            if address in addresses:
                self._used.add(name)
                offset = address - addresses.start
                return f"{name} + {offset}" if offset else name
        name = self.region(address & ~0xFF, 256, "device")  # The few zero words that paths use.
        self.write(Line(f"write({name}, bytes(256))", name, allocates=True))
        return self.at(address)

    def region(self, address: int, size: int, memory: str) -> str:
        name = self._fresh(memory)
        self.names[name] = address
        self._memory.append((range(address, address + size), name))
        self.write(Line(f"{name} = {memory}_memory({size})", name, allocates=True))
        return name

    def name_memory(self, expression: str, size: int) -> int:
        """Gives a name to memory that the library allocated, and returns its address."""
        name = self._fresh("memory")
        self.run(f"{name} = {expression}")
        address: int = self.names[name]
        self._memory.append((range(address, address + size), name))
        return address

    def filled(self, address: int, source: int, size: int) -> None:
        if Transcript.on_change is None:
            return
        content = ctypes.string_at(source, size)
        name = next(name for addresses, name in self._memory if address in addresses)
        start, noise = noise_start(content)
        statements = [f"write({name}, noise({start}, {len(content)}))"]
        pairs = zip(itertools.count(), content, noise)
        statements += [f"write({name} + {i}, bytes([{a}]))" for i, a, b in pairs if a != b]
        self.write(Line("\n".join(statements), name))

    def wrong_byte(self, address: int, expected: int) -> None:
        self.write(Line(f"seen = read({self.at(address)}, 1)[0]"))
        message = f'f"the byte is {{seen:#04x}}, not {expected:#04x}"'
        self.write(Line(f"assert seen == {expected:#04x}, {message}"))
        self.ended = True

    def _fresh(self, stem: str) -> str:
        self._counts[stem] += 1
        return f"{stem}{self._counts[stem]}"
