"""Notices an import that reads what belongs to one run: its arguments, input or variables."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

LIBRARY = os.path.dirname(os.__file__)
LIST_METHODS = (
    "__add__ __contains__ __delitem__ __eq__ __getitem__ __iadd__ __iter__ __len__ __ne__ __repr__"
    " __reversed__ __setitem__ append clear copy count extend index insert pop remove"
).split()
INPUT_METHODS = "read", "readall", "readinto"


def is_asked_by_standard_library() -> bool:
    """It goes through the environment to look for a proxy, or to pass it to a program."""
    frame: "Any" = sys._getframe(2)
    while frame.f_globals.get("__name__") in ("os", "collections.abc", "_collections_abc"):
        frame = frame.f_back
    file = frame.f_code.co_filename
    return file.startswith(LIBRARY) and "-packages" not in file[len(LIBRARY) :]


class RunWatch:
    """While it is entered, it calls `before_read` with what is about to be read."""

    def __init__(self, before_read: "Callable[[str], None]") -> None:
        self.before_read = before_read
        self.is_on = self.is_list_held = False
        self.arguments: "list[str]" = self.watched_list()()
        self.holders = sys.getrefcount(self.arguments)
        self.plain_arguments = sys.argv
        self.plain_environment = type(os.environ)
        self.watched_environment = self.watched_mapping(self.plain_environment)
        self.environments: "list[Any]" = [os.environ, getattr(os, "environb", os.environ)]
        self.input: "Any" = sys.stdin.buffer.raw  # type: ignore[attr-defined]

    def notice(self, what: str) -> None:
        if self.is_on:
            self.before_read(what)

    def watched_list(self) -> "Any":
        def watched(name: str) -> "Any":
            def method(words: "Any", *arguments: "Any") -> "Any":
                if not (name.endswith("item__") and arguments[0] == 0):  # The script's name.
                    self.notice("the arguments")
                return getattr(list, name)(words, *arguments)

            return method

        methods = {name: watched(name) for name in LIST_METHODS}
        methods["__bool__"] = lambda words: list.__len__(words) > 0
        methods["__radd__"] = lambda words, first: first + words[:]
        methods["__reduce_ex__"] = lambda words, _: (list, (words[:],))
        return type("list", (list,), methods)

    def watched_mapping(self, plain: "Any") -> "Any":
        def get_item(environment: object, name: "Any") -> "Any":
            if isinstance(name, (str, bytes)) and os.fsdecode(name).upper().startswith("TIDEPOOL_"):
                self.notice("a run's variables")
            return plain.__getitem__(environment, name)

        def iterate(environment: object) -> "Any":
            if not is_asked_by_standard_library():
                self.notice("the whole environment")
            return plain.__iter__(environment)

        return type(plain.__name__, (plain,), {"__getitem__": get_item, "__iter__": iterate})

    def watched_read(self, name: str) -> "Any":
        def read(*arguments: object) -> object:
            self.notice("the input")
            return getattr(type(self.input), name)(self.input, *arguments)

        return read

    def __enter__(self) -> None:
        self.plain_arguments = sys.argv
        self.arguments[:] = [*sys.argv]
        sys.argv = self.arguments
        for environment in self.environments:
            environment.__class__ = self.watched_environment
        vars(self.input).update({name: self.watched_read(name) for name in INPUT_METHODS})
        self.is_on = True

    def __exit__(self, *_: object) -> None:
        self.is_on = False
        for name in INPUT_METHODS:
            vars(self.input).pop(name, None)
        for environment in self.environments:
            environment.__class__ = self.plain_environment
        # After "from sys import argv", a module must go on seeing the list that runs are put in.
        if sys.argv is self.arguments:
            self.is_list_held = sys.getrefcount(self.arguments) > self.holders + 1
            if not self.is_list_held:
                self.plain_arguments[:] = self.arguments
                sys.argv = self.plain_arguments

    def set_arguments(self, words: "list[str]") -> None:
        if self.is_list_held:
            sys.argv = self.arguments
        sys.argv[:] = words
