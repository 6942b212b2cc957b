"""The environment variables of each run, in a process that has many runs."""

import atexit
import ctypes
import os

from . import WINDOWS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

environ: "Any" = os.environ
libc: "Any" = ctypes.PyDLL("ucrtbase" if WINDOWS else None)


class Variables:
    """glibc's setenv, which os.environ calls, never frees a value. Its putenv borrows ours."""

    def __init__(self) -> None:
        self.lent: "dict[bytes, bytes]" = {}
        self.data = environ._data
        self.putenv, self.unsetenv = os.putenv, os.unsetenv
        atexit.register(self.copy_to_libc)

    def replace(self, entries: bytes) -> None:
        """Sets those of the next run, and removes the rest of the last one's."""
        last, lent, data = self.lent, {}, self.data
        for entry in entries.split(b"\0")[:-1]:
            name, _, value = entry.partition(b"=")
            if WINDOWS:
                environ[name.decode()] = value.decode()
            elif data.get(name) == value and name in last:
                entry = last[name]
            else:
                data[name] = value
                libc.putenv(entry)
            lent[name] = entry
        if last.keys() != lent.keys():
            for name in last.keys() - lent.keys():
                if WINDOWS:
                    environ.pop(name.decode(), None)
                else:
                    data.pop(name, None)
                    self.unsetenv(name)
        self.lent = lent

    def copy_to_libc(self) -> None:
        """At exit, before Python frees the strings that putenv points to."""
        for name in self.lent.keys() & self.data.keys():
            self.putenv(name, self.data[name])
