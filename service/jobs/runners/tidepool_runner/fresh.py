"""Does a script's imports, waits, runs it once, and exits as Python does. Nothing is undone."""

import atexit
import gc
import sys

from .imports import Imports
from .program import Program, hide_our_frames_at_exit
from .spare import Spare

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def has_finalizers() -> bool:
    """Whether an object that is not frozen may still have something to do as it is freed."""
    objects = gc.get_objects()
    kinds = {kind for kind in set(map(type, objects)) if hasattr(kind, "__del__")}
    streams: "list[Any]" = [sys.__stdin__, sys.__stdout__, sys.__stderr__]
    streams += [getattr(stream, "buffer", None) for stream in streams]
    streams += [getattr(stream, "raw", None) for stream in streams]
    standard = set(map(id, streams))
    return any(
        id(one) not in standard and not (type(one).__module__ == "_io" and one.closed)
        for one in objects
        if type(one) in kinds
    )


class QuickExit:
    """Freeing pandas object by object takes longer than a small script's run.

    Python's exit passes over frozen objects, so they stay frozen unless a finalizer would be lost.
    """

    main: object = None

    def __init__(self) -> None:
        atexit.register(self.before_exit)  # The first to be registered is the last to be called.

    def freeze(self) -> None:
        if self.needs_finalizers():
            gc.collect()
            if self.needs_finalizers():
                return
        # Python empties a module that outlives the others, which frees the script's objects.
        QuickExit.main = sys.modules["__main__"]
        gc.freeze()

    def before_exit(self) -> None:
        if QuickExit.main and self.needs_finalizers():
            QuickExit.main = None
            gc.unfreeze()

    @staticmethod
    def needs_finalizers() -> bool:
        try:
            return has_finalizers()
        except Exception:
            return True  # Such as a stream that was detached.


def serve(settings: "dict[str, str]", adds_folder: bool) -> None:
    program, imports, quick_exit = Program(settings, adds_folder), Imports(), QuickExit()
    spare = Spare(program, imports)
    if not program.module:
        imports.stamps.note(program.link)
    names = program.new_main()
    try:
        imports.watch()
        with spare.watch:
            spare.import_ahead(names)
        imports.stop_watching()
        if not spare.has_run:
            quick_exit.freeze()
        spare.wait_for_only_run()
        program.run(names, spare.code_of)
    except BaseException:
        hide_our_frames_at_exit()
        raise
