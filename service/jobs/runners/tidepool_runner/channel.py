"""The runner's side of the protocol in docs/warm-jobs.md."""

import os

from . import write_all

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

# Far from the descriptors that a script opens or guesses.
CHANNEL = 200
PIECE_BYTES = 65536


class Run:
    """A `run` message up to its input, which is still to be taken from the channel."""

    __slots__ = "arguments", "variables", "params", "folder", "input_file", "input_size"

    def __init__(self, head: bytes, channel: "Channel") -> None:
        sizes = head.split()
        variables = int(sizes[1])
        params = variables + int(sizes[2])
        self.input_size = int(sizes[3])
        if len(sizes) == 4:
            data = channel.take(params)
            self.params = self.folder = self.input_file = b""
        else:
            folder = params + int(sizes[4])
            input_file = folder + int(sizes[5])
            data = channel.take(input_file + int(sizes[6]))
            self.params, self.folder = data[params:folder], data[folder:input_file]
            self.input_file = data[input_file:]
        self.arguments, self.variables = data[:variables], data[variables:params]

    def words(self) -> "list[str]":
        return os.fsdecode(self.arguments).split("\0")[:-1]

    def enter_folder(self) -> None:
        """A cold process finds its folder in PWD too."""
        os.chdir(os.fsdecode(self.folder))
        if os.name != "nt":
            self.variables += b"PWD=%b\0" % self.folder


class Channel:
    """Takes over standard input, which the caller must then replace."""

    def __init__(self) -> None:
        os.dup2(0, CHANNEL, inheritable=False)
        self.buffer, self.start = b"", 0

    def say(self, line: str) -> bool:
        """False if the script has closed the channel."""
        try:
            write_all(CHANNEL, line.encode(errors="replace") + b"\n")
        except OSError:
            return False
        return True

    def has_unread(self) -> bool:
        return self.start < len(self.buffer)

    def read_more(self) -> bool:
        """False once the server has gone."""
        try:
            more = os.read(CHANNEL, PIECE_BYTES)
        except ConnectionError:
            return False
        self.buffer, self.start = self.buffer[self.start :] + more, 0
        return bool(more)

    def line(self) -> bytes:
        """Empty once the server has gone."""
        while (end := self.buffer.find(b"\n", self.start)) < 0:
            if not self.read_more():
                return b""
        line, self.start = self.buffer[self.start : end], end + 1
        return line

    def receive(self) -> "Run | None":
        head = self.line()
        return Run(head, self) if head else None

    def take(self, size: int) -> bytes:
        start = self.start
        if start + size > len(self.buffer):
            return b"".join(self.pieces(size))
        self.start = start + size
        return self.buffer[start : self.start]

    def pieces(self, size: int) -> "Iterator[bytes]":
        while size:
            if not self.has_unread() and not self.read_more():
                os._exit(1)  # Half of a request must not be run.
            piece = self.buffer[self.start : self.start + size]
            self.start += len(piece)
            size -= len(piece)
            yield piece

    def refuse_as_stale(self, run: Run) -> None:
        for _ in self.pieces(run.input_size):
            pass
        self.say("stale")
