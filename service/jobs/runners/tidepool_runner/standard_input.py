"""Puts a run's input on descriptor 0, where children and C code find it too."""

import os

from . import READ_BYTES, WINDOWS, write_all
from .channel import Channel, Run

SURELY_FITS_A_PIPE = 4096
SET_PIPE_SIZE = 1031  # fcntl names it only since Python 3.10.


def become_input(descriptor: int) -> None:
    if descriptor == 0:
        os.set_inheritable(0, True)
    else:
        os.dup2(descriptor, 0)
        os.close(descriptor)


def close_input() -> None:
    become_input(os.open(os.devnull, READ_BYTES))


def open_input() -> int:
    """Makes standard input a new pipe, and returns its other end."""
    reader, writer = os.pipe()
    become_input(reader)
    return writer


def give_input(writer: int, run: Run, channel: Channel) -> None:
    """Input too large for a pipe goes in a nameless file, as a writer thread would upset fork."""
    if run.input_file:
        become_input(os.open(os.fsdecode(run.input_file), READ_BYTES))
    else:
        fits = run.input_size <= SURELY_FITS_A_PIPE or widen(writer, run.input_size)
        target = writer if fits else nameless_file()
        for piece in channel.pieces(run.input_size):
            write_all(target, piece)
        if not fits:
            os.lseek(target, 0, os.SEEK_SET)
            become_input(target)
    os.close(writer)


def widen(pipe: int, size: int) -> bool:
    if WINDOWS or size > 1 << 20:
        return False
    import fcntl

    try:
        return fcntl.fcntl(pipe, SET_PIPE_SIZE, size) >= size
    except OSError:
        return False


def nameless_file() -> int:
    if hasattr(os, "memfd_create"):
        return os.memfd_create("input")
    import tempfile

    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())
