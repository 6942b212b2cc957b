"""The standard streams of a process that has many runs."""

import ctypes
import os
import sys

from . import WINDOWS
from .standard_input import open_input

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

libc: "Any" = ctypes.CDLL("ucrtbase" if WINDOWS else None)

# Far from the descriptors that a script opens or guesses.
SPARE_OUTPUT, SPARE_ERROR = 201, 202


class CStreams:
    """The C library's own buffers, which extensions print to and read from."""

    def __init__(self) -> None:
        if WINDOWS:
            stream = libc["__acrt_iob_func"]
            stream.restype = ctypes.c_void_p
            self.stdin, resets = ctypes.c_void_p(stream(0)), ["rewind"]
        else:
            self.stdin = ctypes.c_void_p.in_dll(libc, "stdin")
            resets = ["__fpurge", "clearerr"]
        self.resets = [libc[name] for name in resets]

    def flush(self) -> None:
        for reset in self.resets:
            reset(self.stdin)
        libc.fflush(None)


class Stream:
    """A standard stream. Its objects stay the same ones, since modules keep hold of them."""

    def __init__(self, text: "Any") -> None:
        self.text, self.buffer = text, text.buffer
        self.raw = getattr(text.buffer, "raw", text.buffer)
        self.number, self.name, self.mode = text.fileno(), text.name, text.mode
        newline = None if WINDOWS else "\n"
        self.options = text.encoding, text.errors, newline, text.line_buffering, text.write_through

    def is_sound(self) -> bool:
        """False if it is closed, or holds bytes that cannot be written."""
        try:
            self.buffer.flush()
        except (OSError, ValueError):
            return False
        return True

    def renew(self, was_sound: bool) -> None:
        """Undoes any closing or reconfiguring, and drops what is unread or unwritten."""
        if not was_sound:
            vars(self.buffer).clear()
            vars(self.raw).clear()
            self.raw.__init__(self.number, self.mode, False)
            self.raw.name = self.name
        if self.buffer is not self.raw and (self.number == 0 or not was_sound):
            self.buffer.__init__(self.raw, self.raw._blksize)
        vars(self.text).clear()
        self.text.__init__(self.buffer, *self.options)
        self.text.mode = self.mode


class Streams:
    def __init__(self) -> None:
        os.dup2(1, SPARE_OUTPUT, inheritable=False)
        os.dup2(2, SPARE_ERROR, inheritable=False)
        self.c_streams = CStreams()
        self.all = [Stream(text) for text in (sys.stdin, sys.stdout, sys.stderr)]

    def renew(self) -> int:
        """Undoes any redirecting. Opens the next run's input, and returns its other end."""
        were_sound = list(map(Stream.is_sound, self.all))
        os.dup2(SPARE_OUTPUT, 1)
        os.dup2(SPARE_ERROR, 2)
        writer = open_input()
        for stream, was_sound in zip(self.all, were_sound):
            stream.renew(was_sound)
        return writer
