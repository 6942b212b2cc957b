"""Remembers the interpreter's settings as each warm run should find them, and puts them back."""

import _thread
import sys

from .run_watch import RunWatch
from .settings import RESTARTS, SETTINGS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

    from .settings import Setting

contexts: "Any" = __import__("_contextvars")
modules = sys.modules


def same(a: object, b: object) -> bool:
    try:
        return a is b or bool(a == b)
    except Exception:
        return False


def merged(base: "Any", before: "Any", after: "Any") -> "Any":
    """`base`, changed in the way that `before` was changed into `after`."""
    if same(before, after):
        return base
    if type(after) is dict and type(before) is dict:
        result = {key: value for key, value in base.items() if key in after or key not in before}
        for key, value in after.items():
            if not same(before.get(key, result), value):
                result[key] = merged(base.get(key), before.get(key), value)
        return result
    if type(after) is list and type(before) is list:
        first_old = next((i for i, item in enumerate(after) if item in before), 0)
        kept = [item for item in base or [] if item in after or item not in before]
        return after[:first_old] + kept + [item for item in after[first_old:] if item not in before]
    return after


def copy_of(value: "Any") -> "Any":
    return value.copy() if hasattr(type(value), "copy") else value


class Baseline:
    """Enter it around an import that happens only once. What that changes joins the baseline."""

    def __init__(self, own_modules: "set[str]", watch: RunWatch) -> None:
        self.own_modules, self.watch = own_modules, watch
        self.lock = _thread.allocate_lock()
        self.depth = 0
        self.owners: "dict[str, Any]" = {}
        self.fault = ""  # Why a setting cannot be put back, if so.
        self.context: "dict[Any, Any]" = {}
        self.context_before: "Any" = None
        self.adopt(self.read())

    def adopt(self, values: "dict[Setting, Any]") -> None:
        self.values = values
        self.readers = [(read, self.owners[name]) for name, read, _ in values]
        self.restarts: "list[Callable[[], object]]" = []
        for name in filter(self.is_loaded, RESTARTS):
            try:
                self.restarts.append(RESTARTS[name](modules[name]))
            except AttributeError as error:
                self.note_cannot_reset(name, error)
        self.before: "dict[Setting, Any]" = {}
        self.has_grown = True

    def is_loaded(self, name: str) -> bool:
        return name in modules and name not in self.own_modules

    def note_cannot_reset(self, name: str, error: AttributeError) -> None:
        self.fault = f"this version of {name} cannot be reset ({error})"

    def read(self) -> "dict[Setting, Any]":
        values = {}
        for setting in SETTINGS:
            name, read, _ = setting
            if self.is_loaded(name):
                try:
                    value = read(self.owners.setdefault(name, modules[name]))
                except AttributeError as error:
                    self.note_cannot_reset(name, error)
                    continue
                values[setting] = value.copy() if type(value) in (list, dict) else value
        return values

    def __enter__(self) -> None:
        with self.lock:
            self.depth += 1
            if self.depth == 1:
                self.before, self.context_before = self.read(), contexts.copy_context()
                self.watch.__enter__()

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.depth -= 1
            if self.depth == 0:
                self.watch.__exit__()
                values = self.read()
                for setting in values.keys() & self.values.keys() & self.before.keys():
                    base, before = self.values[setting], self.before[setting]
                    values[setting] = merged(base, before, values[setting])
                self.adopt(values)
                for variable, value in contexts.copy_context().items():
                    if self.context_before.get(variable, self) is not value:
                        self.context[variable] = copy_of(value)
                self.context_before = None

    def new_context(self) -> "Any":
        """A run changes copies of what imports left in context variables, such as decimal's."""
        context = contexts.Context()
        for variable, value in self.context.items():
            context.run(variable.set, copy_of(value))
        return context

    def put_back(self, settings: "Iterable[Setting]") -> None:
        for setting in settings:
            name, read, write = setting
            if setting in self.values and not same(read(self.owners[name]), self.values[setting]):
                write(self.owners[name], self.values[setting])

    def restore(self) -> None:
        if not same([read(owner) for read, owner in self.readers], [*self.values.values()]):
            self.put_back(self.values)
        for restart in self.restarts:
            restart()
