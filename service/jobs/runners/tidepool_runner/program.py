"""What the job's command names: a script, a module, a folder or a zipapp."""

import builtins
import os
import sys

from . import FIRST_MAIN, WINDOWS, bootstrap, loaders
from .channel import Channel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, TracebackType
    from typing import Any, NoReturn


def holds_modules(path: str) -> bool:
    for hook in sys.path_hooks:
        try:
            hook(path)
        except ImportError:
            continue
        return True
    return False


def flush_streams() -> None:
    for name in "stdout", "stderr", "__stdout__", "__stderr__":
        try:
            getattr(sys, name).flush()
        except Exception:
            pass  # The script has closed or removed it.


def without_our_frames(error: BaseException) -> "TracebackType | None":
    trace = error.__traceback__
    while trace is not None and (
        trace.tb_frame.f_code.co_filename.startswith(("<tidepool ", "<frozen importlib."))
        or trace.tb_frame.f_globals is vars(FIRST_MAIN)
    ):
        trace = trace.tb_next
    error.__traceback__ = trace
    return trace


def report(error: BaseException) -> None:
    sys.excepthook(type(error), error, without_our_frames(error))


def hide_our_frames_at_exit() -> None:
    """For an exception that is on its way to end the interpreter."""
    hook = sys.excepthook

    def report_once(_: object, error: BaseException, __: object) -> None:
        sys.excepthook = hook
        report(error)

    sys.excepthook = report_once


def fail_to_start(channel: Channel, what: str, error: BaseException) -> "NoReturn":
    """Anyone may see the reason, so only standard error has the exception's text."""
    sys.__excepthook__(type(error), error, without_our_frames(error))
    channel.say(f"leaving {what} failed with {type(error).__name__}")
    sys.exit(1)


def exit_code_of(error: BaseException) -> int:
    """Reports it as Python would, and gives the code that the system would."""
    if not isinstance(error, SystemExit):
        report(error)
        return 1
    if error.code is None or isinstance(error.code, int):
        return int(error.code or 0) & (0xFFFFFFFF if WINDOWS else 0xFF)
    print(error.code, file=sys.stderr)
    return 1


class Program:
    """Sets sys.path and sys.argv as Python does for the job's command."""

    def __init__(self, settings: "dict[str, str]", adds_folder: bool) -> None:
        self.script, self.module = settings["SCRIPT"], settings.get("MODULE", "")
        self.preload = [name for name in settings.get("PRELOAD", "").split(",") if name]
        self.words = ["-m", self.module] if self.module else [self.script]
        # These two keep their symbolic links, so that a link pointed elsewhere can be noticed.
        self.home = os.getcwd() if WINDOWS else os.environ.get("PWD", os.getcwd())
        self.link = os.path.join(self.home, self.script)
        self.path = self.script
        if sys.version_info >= (3, 9):
            absolute = os.path.join(os.getcwd(), self.script)
            self.path = os.path.abspath(absolute) if WINDOWS else absolute
        self.is_file = not self.module and not holds_modules(self.path)
        self.folder = self.find_folder()
        if not self.module and not self.is_file:
            sys.path.insert(0, self.path)
        elif adds_folder:
            sys.path.insert(0, self.folder)
        if not self.is_file:
            self.runpy: "Any" = __import__("runpy")
        sys.argv[:] = self.words[:1]

    def find_folder(self) -> str:
        path = os.path.abspath(self.link) if WINDOWS else os.path.realpath(self.link)
        return os.path.dirname(path) if self.is_file else path

    def new_main(self) -> "dict[str, Any]":
        main = sys.modules["__main__"] = type(sys)("__main__")
        if "multiprocessing" in sys.modules:
            sys.modules["__mp_main__"] = main
        names = vars(main)
        if sys.version_info < (3, 14):
            names["__annotations__"] = {}
        names.update(__loader__=bootstrap.BuiltinImporter, __builtins__=builtins)
        if self.is_file:
            loader = loaders.SourceFileLoader("__main__", self.path)
            names.update(__loader__=loader, __file__=self.path, __cached__=None)
        return names

    def run(self, names: "dict[str, Any]", code_of: "Callable[[str], CodeType]") -> None:
        """Runs it in the names that new_main() gave."""
        sys.argv[:1] = self.words[:1]
        if not self.is_file:
            self.runpy._run_module_as_main(self.module or "__main__", bool(self.module))
            return
        try:
            code = code_of(self.path)
        except OSError as error:
            why = f"[Errno {error.errno}] {error.strerror}"
            print(f"{sys.executable}: can't open file {self.path!r}: {why}", file=sys.stderr)
            sys.exit(2)
        try:
            exec(code, names)
        finally:
            flush_streams()
