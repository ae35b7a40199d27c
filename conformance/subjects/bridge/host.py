"""What interpreter.cpp calls: it sends an expression, and gets back a value or a verdict."""

import ast
import ctypes
import gc
import importlib
import itertools
import re
import runpy
import sys
import traceback
from pathlib import Path
from typing import Any
from unittest import SkipTest

from bridge import work

subject: Any = None  # The adapter's module.
library_name = ""
folder: Path
fatbin: bytes  # Of the suite's kernels.
held: dict[int, Any] = {}  # What the suite has a handle to.
recording: Any = None  # Set by `reproduce`.
_numbers = itertools.count(1)
_reply = ctypes.create_string_buffer(0)


def start(name: str, kernels: int) -> str:
    """Loads an adapter, and returns the version and the path of its library, a line each."""
    global subject, library_name, folder, fatbin
    package = importlib.import_module(name)
    folder = Path(package.__path__[0])
    library_name = package.LIBRARY
    try:
        library = importlib.import_module(package.LIBRARY)
    except ImportError as error:
        raise SkipTest(
            f"{sys.executable} cannot import {package.LIBRARY}: {error}. Install it with "
            f"`{sys.executable} -m pip install {package.REQUIREMENT}`, or name another Python in "
            "GRAPHLET_PYTHON"
        ) from error
    sys.path.insert(0, str(folder / "scripts"))
    subject = importlib.import_module(f"{name}.adapter")
    subject.start(fatbin := _fatbin(kernels))
    gc.freeze()  # So that a collection after each cell is quick.
    return f"{library.__version__}\n{Path(str(library.__file__)).parent}"


def _fatbin(address: int) -> bytes:
    header_size = ctypes.c_uint16.from_address(address + 6).value
    return ctypes.string_at(address, header_size + ctypes.c_uint64.from_address(address + 8).value)


def method(adapter: object, name: str) -> Any:
    found = getattr(adapter, name, None)
    if found is None:
        raise SkipTest(f"the library has no call for `{name}`")
    return found


def drop(number: int) -> None:
    del held[number]


def run_script(cell: str, mark: int, room: int) -> None:
    """The cell `area.NAME/key=value/via=library` is scripts/NAME.py, with those arguments.

    The `room` bytes at `mark` outlast a crash, so that its report can name the statement.
    """
    test, *arguments, _ = cell.split("/")
    path = folder / "scripts" / f"{test.split('.')[1]}.py"
    if recording is not None:
        recording.save_script(path, arguments)

    def name(place: str) -> None:
        text = f"{library_name}: {place.splitlines()[0]}".encode()
        ctypes.memmove(mark, text.ljust(room, b"\0"), room)

    sys.argv = [str(path), *arguments]
    names = {"__name__": "__main__", "__file__": str(path)}
    try:
        for statement in ast.parse(path.read_text()).body:
            name(ast.unparse(statement))
            exec(compile(ast.Module([statement], []), path, "exec"), names)
        name("the release of the script's objects")
        names.clear()
        gc.collect()
    finally:
        ctypes.memset(mark, 0, room)


def run_file(path: str) -> None:
    sys.argv = [path]
    runpy.run_path(path, run_name="__main__")


def _describe(error: BaseException) -> str:
    """An exception as "what (details)", where the first part is the same for one kind of bug."""
    if isinstance(error, AssertionError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    inside = [each.name for each in frames if each.name.startswith(library_name + ".")]
    if not inside:
        return "".join(traceback.format_exception(error))
    call = re.sub(r"^.*\._[a-z_]+\.(?=.)|\.__get__$", "", inside[0])  # Without its module.
    code = re.search(r"CUDA_ERROR_\w+", str(error))
    details = " ".join(str(error).split()).removeprefix(f"{code[0]}: " if code else "")
    return f"{call} raises {code[0] if code else type(error).__name__} ({details})"


def _answer(expression: str) -> str:
    """Its first letter is V for a value, S for a skip, R for the driver's refusal or F."""
    try:
        result = eval(expression, _names)
    except SkipTest as skip:
        return f"S{skip}"
    except Exception as error:
        code = subject.refusal_code(error) if subject else 0
        return f"R{code} {_describe(error)}" if code else f"F{_describe(error)}"
    if result is None or isinstance(result, int):
        return f"V{int(result or 0)}"
    if isinstance(result, str):
        return f"V{result}"
    held[number := next(_numbers)] = result
    return f"V{number}"


def _call(expression: bytes) -> int:
    global _reply
    answer = _answer(expression.decode(errors="surrogateescape"))
    _reply = ctypes.create_string_buffer(answer.encode(errors="surrogateescape"))
    return ctypes.addressof(_reply)


_entry = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p)(_call)
_names = {
    **vars(work),
    "host": sys.modules[__name__],
    "held": held,
    "load": importlib.import_module,
}


def connect(slot: int) -> None:
    """Stores the address of the one function that the suite calls."""
    ctypes.c_void_p.from_address(slot).value = ctypes.cast(_entry, ctypes.c_void_p).value
