"""Runs a script again and again in one interpreter.

What a run changed is put back, as far as the runner knows of it. When it knows that it cannot, the
interpreter exits as it would have, and the server starts another.
"""

import _thread
import atexit
import gc
import os
import sys
import time
from _weakref import ref

from . import WINDOWS, loaders, read_file
from .baseline import Baseline
from .channel import Run
from .imports import Imports, as_import_machinery
from .program import Program, exit_code_of, flush_streams, hide_our_frames_at_exit, report
from .settings import KEPT_MODULES, WRITERS, signals
from .spare import Spare
from .standard_input import close_input, give_input
from .streams import Streams, libc
from .variables import Variables

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

modules = sys.modules
SET_CHILD_SUBREAPER = 36  # For prctl, on Linux.


class WarmImports(Imports):
    """Keeps installed and preloaded modules. The script's others run afresh in each run."""

    baseline: Baseline

    def __init__(self) -> None:
        super().__init__()
        self.preloaded: "set[str]" = set()
        self.per_run: "set[str]" = set()  # The modules to drop when the run ends.
        self.per_run_refs: "list[Any]" = []  # Weak. Each dies with such a module's globals.
        self.own_extension = ""

    @as_import_machinery
    def load(self, spec: "Any") -> "Any":
        if not self.is_installed(spec):
            self.take_as_own(spec)
            if not self.is_preloading and spec.name.partition(".")[0] not in self.preloaded:
                self.per_run.add(spec.name)
                self.per_run_refs.append(ref(spec))
                if type(spec.loader) is loaders.ExtensionFileLoader:
                    self.own_extension = spec.name
                return self.load_unwatched(spec)
            self.preloaded.add(spec.name)
            self.note_file(spec)
        with self.baseline:
            return self.load_unwatched(spec)

    def forget_per_run(self) -> None:
        kept = self.baseline.values[KEPT_MODULES]
        for name in self.per_run:
            modules.pop(name, None)
            kept.pop(name, None)
        self.own -= self.per_run
        self.per_run.clear()

    def per_run_are_freed(self) -> bool:
        self.per_run_refs = [one for one in self.per_run_refs if one() is not None]
        return not self.per_run_refs


class ExitHandlers:
    """Stands in for atexit, so that what a run registers is called when that run ends."""

    def __init__(self, baseline: Baseline) -> None:
        self.baseline = baseline
        self.calls: "list[tuple[Any, Any, Any]]" = []
        self.register_for_good, self.unregister_for_good = atexit.register, atexit.unregister
        vars(atexit).update(register=self.register, unregister=self.unregister)

    def register(self, function: "Any", /, *arguments: object, **options: object) -> "Any":
        # weakref registers once for all of its finalizers, and then never runs another.
        if self.baseline.depth or getattr(function, "__module__", "") == "weakref":
            return self.register_for_good(function, *arguments, **options)
        self.calls.append((function, arguments, options))
        return function

    def unregister(self, function: "Any") -> None:
        self.calls = [call for call in self.calls if call[0] != function]
        self.unregister_for_good(function)

    def call_all(self) -> None:
        calls, self.calls = self.calls, []
        for function, arguments, options in reversed(calls):
            try:
                function(*arguments, **options)
            except BaseException as error:
                print(f"Exception ignored in atexit callback: {function!r}", file=sys.stderr)
                report(error)
        self.calls = []

    def call_all_at_exit(self) -> None:
        self.register_for_good(self.call_all)


def unfrozen_caches() -> "list[Any]":
    cache = getattr(modules.get("functools"), "_lru_cache_wrapper", None)
    return [one for one in gc.get_objects() if type(one) is cache]


def living_children() -> "set[bytes]":
    """On Windows the server counts them, as none can leave its job object."""
    try:
        while not WINDOWS:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                files = [f"/proc/self/task/{one}/children" for one in os.listdir("/proc/self/task")]
                return {child for file in files for child in read_file(file).split()}
    except ChildProcessError:
        pass
    return set()


class Warm(Spare):
    imports: WarmImports

    def __init__(self, program: Program) -> None:
        super().__init__(program, WarmImports())
        self.pid = os.getpid()
        self.streams = Streams()
        self.variables = Variables()
        self.file_id = 0
        self.is_serving = False
        self.last_run_because = ""

        self.untracked_variables: "set[str]" = set()
        self.putenv, self.unsetenv = os.putenv, os.unsetenv
        vars(os).update(putenv=self.watched(os.putenv), unsetenv=self.watched(os.unsetenv))
        self.baseline = self.imports.baseline = Baseline(self.imports.own, self.watch)
        self.imports.watch()
        self.exit_handlers = ExitHandlers(self.baseline)
        self.caches: "list[Any]" = []
        self.lasting_threads = 0
        self.lasting_children: "set[bytes]" = set()
        if not program.module and not program.is_file and not os.path.isdir(program.link):
            self.imports.stamps.note(program.link)  # Python keeps a zip's table of contents.
        if not WINDOWS:
            # A daemon that a run starts stays a child of this process, where it can be seen.
            libc.prctl(SET_CHILD_SUBREAPER, 1, 0, 0, 0)

    def watched(self, change: "Any") -> "Any":
        """os.environ does not see what a script passes straight to os.putenv."""

        def call(name: "Any", *value: object) -> None:
            change(name, *value)
            if not self.baseline.depth:
                self.untracked_variables.add(os.fsdecode(name))

        return call

    def before_read(self, what: str) -> None:
        """The module would keep one run's data for the next, so there must be no next."""
        self.last_run_because = self.last_run_because or f"a module reads {what} as it is imported"
        if not self.is_serving:
            self.wait_for_only_run()

    def set_up(self, run: Run, writer: int) -> None:
        """For a process that was found unfit for reuse before its first run."""
        super().set_up(run, writer)
        self.channel.say(f"leaving {self.last_run_because}")

    def start(self) -> None:
        """Returns only if the process can have many runs."""
        names = self.program.new_main()
        try:
            with self.baseline:
                self.import_ahead(names)
            if not self.has_run and self.has_lost_input():
                self.last_run_because = "a module reads the input as it is imported"
                self.wait_for_only_run(needs_new_start=True)
            if self.has_run:
                self.program.run(names, self.code_of)
                sys.exit(0)
        except BaseException:
            self.exit_handlers.call_all_at_exit()
            raise
        self.imports.per_run.update(("__main__", "__mp_main__"))
        self.imports.forget_per_run()
        self.flush()
        self.lasting_threads, self.lasting_children = _thread._count(), living_children()
        self.is_serving = True

    def serve(self) -> None:
        self.start()
        writer = self.prepare()
        self.channel.say("ready")
        fault = ""
        while run := self.channel.receive():
            if fault or self.has_moved() or self.imports.stamps.have_changed():
                if fault:
                    self.channel.say(f"leaving {fault}")
                self.channel.refuse_as_stale(run)
                return
            code = self.run(run, writer)
            if not self.channel.say(f"done {code}"):
                sys.exit(code)
            try:
                writer = self.prepare()
            except Exception as error:  # To exit now could fail a request that is on its way.
                fault = f"the script's changes cannot be undone ({type(error).__name__})"

    def has_moved(self) -> bool:
        """As when a link that names the current release is pointed at another folder."""
        try:
            os.chdir(self.program.home)
        except OSError:
            return True
        try:
            known, self.file_id = self.file_id, os.stat(self.program.link).st_ino
        except OSError:
            return False  # For the run to report.
        return known != self.file_id and self.program.find_folder() != self.program.folder

    def prepare(self) -> int:
        """The part of the tidying that no caller need wait for. Gives the next input's writer."""
        self.variables.replace(b"")
        self.baseline.restore()
        while self.untracked_variables:
            name = self.untracked_variables.pop()
            self.putenv(name, os.environ[name]) if name in os.environ else self.unsetenv(name)
        writer = self.streams.renew()
        if self.baseline.has_grown:  # Freezing what stays makes each run's collection a short one.
            self.baseline.has_grown = False
            gc.collect()
            self.caches += unfrozen_caches()
            gc.freeze()
        return writer

    def run(self, run: Run, writer: int) -> int:
        give_input(writer, run, self.channel)
        if run.folder:
            run.enter_folder()
        self.watch.set_arguments([self.program.words[0], *run.words()])
        self.variables.replace(run.variables)
        code = self.execute()

        if os.getpid() != self.pid or self.has_threads_to_wait_for():
            self.leave(code, "the script ended before its threads")
        self.exit_handlers.call_all()
        if _thread._count() > self.lasting_threads and not self.threads_end_at_once():
            self.leave(code, "the script left a thread running")
        if self.imports.own_extension:
            self.leave(code, f"{self.imports.own_extension} is compiled, and is not installed")
        if self.last_run_because or self.baseline.fault:
            self.leave(code, self.last_run_because or self.baseline.fault)
        try:
            if not self.clean_up():
                self.leave(code, "an installed module keeps hold of the script's code")
            if not living_children() <= self.lasting_children:
                self.leave(code, "the script left a process behind")
            if run.input_file:
                close_input()
            if WINDOWS:
                os.chdir(self.program.home)  # A process's working folder cannot be deleted.
        except Exception as error:
            self.leave(code, f"the script's changes cannot be undone ({type(error).__name__})")
        return code

    def execute(self) -> int:
        names = self.program.new_main()
        # Only the script's globals hold its loader, or with -m its spec, so it is freed with them.
        marker = names["__loader__"] if self.program.is_file else None
        self.imports.per_run.update(("__main__", "__mp_main__"))
        try:
            self.baseline.new_context().run(self.program.run, names, self.imports.code_of)
        except KeyboardInterrupt:  # Python answers this one by signalling itself.
            self.exit_handlers.call_all_at_exit()
            raise
        except BaseException as error:
            return exit_code_of(error)
        finally:
            if marker := marker or names.get("__spec__"):
                self.imports.per_run_refs.append(ref(marker))
        return 0

    def has_threads_to_wait_for(self) -> bool:
        if _thread._count() == 0 or "threading" not in modules:
            return False
        return sum(not thread.daemon for thread in modules["threading"].enumerate()) > 1

    def threads_end_at_once(self) -> bool:
        """A library may tell its thread to end, and not wait for it."""
        for _ in range(20):
            time.sleep(0.0002)
            if _thread._count() <= self.lasting_threads:
                return True
        return False

    def clean_up(self) -> bool:
        """False if the run's globals cannot be freed."""
        if not WINDOWS:
            signals.alarm(0)
        gc.collect()  # As at an exit. It orders a file's layers, so that they close outside in.
        self.imports.forget_per_run()
        gc.collect()  # While finalizers still see the run's folder, variables and streams.
        flush_streams()
        self.baseline.put_back(WRITERS)
        if not self.imports.per_run_are_freed():
            self.baseline.restore()
            gc.collect()
        if not self.imports.per_run_are_freed():
            # Such as typing's, which has the classes that annotations name.
            for cache in self.caches + unfrozen_caches():
                cache.cache_clear()
            gc.collect()
        self.flush()
        return self.imports.per_run_are_freed()

    def flush(self) -> None:
        flush_streams()
        self.streams.c_streams.flush()

    def leave(self, code: int, why: str) -> "NoReturn":
        """Ends the run as a cold one ends. A forked copy of the script does so in silence."""
        if os.getpid() == self.pid:
            self.channel.say(f"leaving {why}")
        self.exit_handlers.call_all_at_exit()
        sys.exit(code)


def serve(settings: "dict[str, str]", adds_folder: bool) -> None:
    try:
        Warm(Program(settings, adds_folder)).serve()
    except BaseException:
        hide_our_frames_at_exit()
        raise
