"""The parts of the Python runner. `fresh`, `warm` and `function` each serve one kind of job.

The build puts each part between three single quotes, so none may contain those.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

WINDOWS = os.name == "nt"
READ_BYTES = os.O_RDONLY | getattr(os, "O_BINARY", 0)

# The script gets a __main__ of its own, and the interpreter still needs this one.
FIRST_MAIN = sys.modules["__main__"]

# importlib's own code, which is always loaded, unlike importlib.
bootstrap: "Any" = sys.modules["_frozen_importlib"]
loaders: "Any" = sys.modules["_frozen_importlib_external"]


def write_all(descriptor: int, data: bytes) -> None:
    written = os.write(descriptor, data)
    while written < len(data):
        written += os.write(descriptor, memoryview(data)[written:])


def read_file(path: str) -> bytes:
    """In half the system calls that open() makes."""
    descriptor, content = os.open(path, READ_BYTES), b""
    try:
        while more := os.read(descriptor, max(len(content), 16384)):
            content += more
    finally:
        os.close(descriptor)
    return content
