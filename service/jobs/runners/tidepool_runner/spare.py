"""A process that does a script's imports before it is asked for a run. Fresh and warm share it."""

import _ast
import _thread
import os
import sys

from . import WINDOWS, bootstrap, read_file
from .channel import CHANNEL, Channel, Run
from .imports import Imports, identity
from .program import Program, fail_to_start
from .run_watch import RunWatch
from .standard_input import give_input, open_input

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any, NoReturn


def one_by_one(statement: "Any") -> "list[Any]":
    """`import a, b` as two statements."""
    if not isinstance(statement, _ast.Import):
        return [statement]
    place = {name: getattr(statement, name) for name in statement._attributes}
    return [_ast.Import([alias], **place) for alias in statement.names]


class Spare:
    """An import that reads a run's arguments, input or variables blocks until the run comes."""

    def __init__(self, program: Program, imports: Imports) -> None:
        self.program, self.imports = program, imports
        self.channel = Channel()
        self.watch = RunWatch(self.before_read)
        self.lock = _thread.RLock()  # type: ignore[attr-defined]
        self.has_run = False
        self.code: "CodeType | None" = None
        # This byte is gone if an import reads descriptor 0 in a way that the watch cannot see.
        writer = open_input()
        os.write(writer, b"\n")
        os.close(writer)
        imports.stamps.note(program.home, identity)

    def before_read(self, what: str) -> None:
        self.wait_for_only_run()

    def code_of(self, path: str) -> "CodeType":
        code: "CodeType" = self.code or self.imports.code_of(path)
        return code

    def import_ahead(self, names: "dict[str, Any]") -> None:
        """Once the run has come, an exception is the script's own."""
        try:
            if self.program.is_file:
                self.import_opening(read_file(self.program.path), self.program.path, names)
            else:
                self.import_opening_of_module(names)
        except (Exception, SystemExit):
            if self.has_run:
                raise
            # The run will meet the same fault, and report it.
        for name in self.program.preload:
            if not self.has_run:
                self.preload(name)

    def preload(self, name: str) -> None:
        self.imports.is_preloading = True
        try:
            __import__(name)
            # Of an installed package, an upgrade replaces this file along with the rest.
            if spec := getattr(sys.modules.get(name), "__spec__", None):
                self.imports.note_file(spec)
        except (Exception, SystemExit) as error:
            if self.has_run:
                raise
            fail_to_start(self.channel, f"the preload {name}", error)
        finally:
            self.imports.is_preloading = False

    def import_opening_of_module(self, names: "dict[str, Any]") -> None:
        """Goes down through the packages to the module that will run."""
        name, places = "", None
        for part in [*filter(None, self.program.module.split(".")), "__main__"]:
            name += f".{part}" if name else part
            spec = bootstrap._find_spec(name, places)
            places = spec.submodule_search_locations
            if places is not None and self.may_import(name):
                __import__(name)
                continue
            if places is None:
                sys.argv[0] = spec.origin if self.program.module else self.program.script
                names.update(__file__=spec.origin, __package__=spec.parent, __spec__=spec)
            source = spec.loader.get_source(name) if spec.has_location else ""
            scope = names if places is None else {"__name__": name, "__package__": name}
            if not self.import_opening(source, spec.origin or "", scope) or places is None:
                return

    def import_opening(self, source: "str | bytes", path: str, names: "dict[str, Any]") -> bool:
        """Does the imports that a file opens with, up to an own module. True if that was all."""
        tree: "Any" = compile(source, path, "exec", _ast.PyCF_ONLY_AST, True)
        if self.program.is_file:
            self.code = compile(tree, path, "exec", 0, True)
        for statement in [one for whole in tree.body for one in one_by_one(whole)]:
            if isinstance(statement, _ast.Import):
                name = statement.names[0].name
            elif isinstance(statement, _ast.ImportFrom):
                name = (names.get("__package__") if statement.level else statement.module) or ""
            elif isinstance(statement, _ast.Expr) and isinstance(statement.value, _ast.Constant):
                continue
            else:
                return False
            if self.has_run or not name or not self.may_import(name):
                return False
            if name in self.program.preload:
                self.imports.is_preloading = True
            try:
                exec(compile(_ast.Module([statement], []), path, "exec", 0, True), names)
            finally:
                self.imports.is_preloading = False
        return True

    def may_import(self, name: str) -> bool:
        package = name.partition(".")[0]
        if name in self.program.preload or package in self.imports.own:
            return name in self.program.preload
        return package in sys.modules or self.imports.is_installed(
            bootstrap._find_spec(package, None)
        )

    def has_lost_input(self) -> bool:
        """Whether an import has read descriptor 0. Ask it once."""
        try:
            return not os.read(0, 1)
        except OSError:
            return True

    def wait_for_only_run(self, needs_new_start: bool = False) -> None:
        """Returns with the process set up for its one run. An import's thread may call it too."""
        with self.lock:
            if self.has_run:
                return
            self.has_run = True
            needs_new_start = needs_new_start or self.has_lost_input()
            stamps = self.imports.stamps
            for folder in filter(self.imports.is_library_folder, sys.path):
                stamps.note(folder)  # Installing or upgrading a package changes it.
            writer = open_input()
            self.channel.say("ready")
            if self.program.preload and not WINDOWS:
                self.leave_if_edited_meanwhile()
            run = self.channel.receive()
            if run is None:
                self.dismiss()
            if stamps.have_changed():
                self.channel.refuse_as_stale(run)
                self.dismiss()
            self.set_up(run, writer)
            if needs_new_start:
                self.run_cold(run)

    def leave_if_edited_meanwhile(self) -> None:
        """So that the next spare is loaded before a caller has to wait for it."""
        import select

        while not select.select([CHANNEL], [], [], 1)[0]:
            if self.imports.stamps.have_changed():
                self.channel.say("stale")
                self.dismiss()

    def dismiss(self) -> "NoReturn":
        if self.watch.is_on:
            os._exit(0)  # The import that is waiting might catch SystemExit.
        sys.exit(0)

    def set_up(self, run: Run, writer: int) -> None:
        give_input(writer, run, self.channel)
        if run.folder:
            run.enter_folder()
        for entry in run.variables.split(b"\0")[:-1]:
            name, _, value = os.fsdecode(entry).partition("=")
            os.environ[name] = value
        sys.argv[1:] = run.words()
        if hasattr(sys, "orig_argv"):
            ours = 2 if sys.orig_argv[-2] == "-c" else 1
            sys.orig_argv[-ours:] = [*self.program.words, *run.words()]

    def run_cold(self, run: Run) -> "NoReturn":
        """An import has taken the wrong input, so only another interpreter can be right."""
        import subprocess

        options = subprocess._args_from_interpreter_flags()  # type: ignore[attr-defined]
        command = [sys.executable, *options, *self.program.words, *run.words()]
        if not WINDOWS:
            os.execv(sys.executable, command)
        with subprocess.Popen(command) as child:
            while child.returncode is None:
                try:
                    child.wait()
                except KeyboardInterrupt:
                    pass  # The child has had it too.
        os._exit(child.returncode)
