"""Imports a file once, and calls one of its functions for each run.

It adds these to the protocol in docs/warm-jobs.md. The server may send a row of runs at once.

    errors N                      N bytes follow, which the run has printed.
    returned N KIND MICROSECONDS  In place of `done 0`. N bytes of text, bytes or json follow.
    back                          From the server: begin none of the runs that are waiting.
    dropped                       The answer to that.
"""

import _thread
import gc
import io
import os
import sys
from collections import deque
from functools import partial
from time import perf_counter_ns

from . import WINDOWS, bootstrap, loaders, read_file, write_all
from .call import BadCall, Call, encode_result
from .channel import CHANNEL, PIECE_BYTES, Channel, Run
from .imports import Imports, identity
from .program import Program, exit_code_of, fail_to_start, hide_our_frames_at_exit
from .standard_input import close_input
from .variables import Variables

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def channel_probe() -> "Callable[[], object]":
    """Gives a function that says, without waiting, whether the server has sent more."""
    if sys.platform == "win32":
        import _winapi
        import msvcrt

        handle = msvcrt.get_osfhandle(CHANNEL)
        return lambda: _winapi.PeekNamedPipe(handle, 0)[0]
    import select

    poll = select.poll()
    poll.register(CHANNEL, select.POLLIN)
    return partial(poll.poll, 0)


class Prints(io.RawIOBase):
    """What is printed during a run goes over the channel, in order with the answers."""

    name = "<stderr>"

    def __init__(self) -> None:
        self.lock = _thread.RLock()  # type: ignore[attr-defined]
        self.is_in_run = self.is_in_fork = False
        if not WINDOWS:
            os.register_at_fork(after_in_child=self.leave_channel_to_parent)

    def leave_channel_to_parent(self) -> None:
        self.lock = _thread.RLock()  # type: ignore[attr-defined]
        self.is_in_run, self.is_in_fork = False, True

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 2

    def close(self) -> None:
        """Later runs need it too."""

    def write(self, data: "Any") -> int:
        piece = bytes(data[:PIECE_BYTES])
        with self.lock:
            if self.is_in_run:
                write_all(CHANNEL, b"errors %d\n%b" % (len(piece), piece))
            else:
                write_all(2, piece)
        return len(piece)

    def end_run(self, answer: bytes) -> None:
        if self.is_in_fork:
            os._exit(0)
        with self.lock:
            self.is_in_run = False
            write_all(CHANNEL, answer)


class Server:
    def __init__(self, settings: "dict[str, str]", adds_folder: bool) -> None:
        self.channel = Channel()
        close_input()
        self.wake_pipe = os.dup(1)  # A byte here wakes the server after a row of runs.
        os.dup2(2, 1)
        self.has_more = channel_probe()
        self.prints = Prints()
        self.buffer = io.BufferedWriter(self.prints)
        self.stream = io.TextIOWrapper(self.buffer, "utf-8", "backslashreplace", None, True, True)
        sys.stdout = sys.stderr = self.stream
        self.variables = Variables()
        self.program, self.imports = Program(settings, adds_folder), Imports()
        self.imports.stamps.note(self.program.home, identity)
        self.imports.watch()
        try:
            for name in self.program.preload:
                step = f"the preload {name}"
                __import__(name)
            step = f"importing {os.path.basename(self.program.words[-1])}"
            self.call = Call(self.load_module(), settings["FUNCTION"], settings.get("PARAMS", ""))
        except BadCall as error:
            self.channel.say(f"leaving {error}")
            sys.exit(1)
        except (Exception, SystemExit) as error:
            fail_to_start(self.channel, step, error)
        self.waiting: "deque[tuple[Run, bytes]]" = deque()

    def load_module(self) -> "Any":
        """Under its own name, so that what it keeps for `__main__` does not run."""
        program = self.program
        if program.module:
            __import__(program.module)
            return sys.modules[program.module]
        if not os.path.isfile(program.path):
            raise BadCall(f"{os.path.basename(program.script)} is not a file")
        self.imports.stamps.note(program.link)
        name = os.path.splitext(os.path.basename(program.path))[0]
        if name in self.imports.own:
            return sys.modules[name]  # A preload has imported it.
        loader = loaders.SourceFileLoader(name, program.path)
        spec = loaders.spec_from_file_location(name, program.path, loader=loader)
        module = bootstrap.module_from_spec(spec)
        sys.modules.setdefault(name, module)
        sys.modules["__main__"] = module  # Where a pickle that the file made looks for its classes.
        exec(self.imports.code_of(program.path), vars(module))
        return module

    def serve(self) -> None:
        self.buffer.flush()
        gc.collect()
        self.channel.say("ready")
        waiting, has_more = self.waiting, self.has_more
        while self.receive():
            is_row = len(waiting) > 1
            while waiting:
                self.run(*waiting.popleft())
                # A "back" that was sent before this answer must be seen before the next run.
                if waiting and has_more():
                    break
            if is_row and not waiting:
                os.write(self.wake_pipe, b".")

    def receive(self) -> bool:
        """Takes all that the server has sent. False if the process should end."""
        channel = self.channel
        while True:
            head = channel.line()
            if head == b"back":
                self.waiting.clear()
                channel.say("dropped")
            elif head:
                run = Run(head, channel)
                self.waiting.append((run, channel.take(run.input_size)))
            else:
                return False
            if channel.start == len(channel.buffer):
                break
        if self.waiting and self.imports.stamps.have_changed():
            channel.say("stale")
            return False
        return True

    def run(self, run: Run, body: bytes) -> None:
        self.prints.is_in_run = True
        began = perf_counter_ns()
        try:
            if run.folder:
                run.enter_folder()
            if run.input_file:
                body = read_file(os.fsdecode(run.input_file))
            self.variables.replace(run.variables)
            kind, output = encode_result(self.call(run.params, body))
            microseconds = min((perf_counter_ns() - began) // 1000, 1 << 30)
            answer = b"returned %d %b %d\n%b" % (len(output), kind, microseconds, output)
        except KeyboardInterrupt:
            raise
        except BadCall as error:
            print(error, file=self.stream)
            answer = b"done 1\n"
        except BaseException as error:
            answer = b"done %d\n" % exit_code_of(error)
        if run.folder:
            os.chdir(self.program.home)  # Windows cannot delete a process's working folder.
        self.buffer.flush()
        self.prints.end_run(answer)


def serve(settings: "dict[str, str]", adds_folder: bool) -> None:
    try:
        Server(settings, adds_folder).serve()
    except BaseException:
        hide_our_frames_at_exit()
        raise
