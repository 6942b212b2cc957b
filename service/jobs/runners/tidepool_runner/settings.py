"""The interpreter's settings that a warm process puts back after each run.

No list of these can be complete, so it takes no more libraries. A job that needs more is fresh.
"""

import gc
import os
import sys
import time
from _operator import attrgetter
from _weakref import ref

from . import WINDOWS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    # The module that it is in, how to read it, and how to write it. Both are given the module.
    Setting = tuple[str, Callable[[Any], Any], Callable[[Any, Any], object]]

signals: "Any" = __import__("_signal")
environ: "Any" = os.environ


def refill(target: "Any", content: "Any") -> None:
    if type(target) is list:
        target[:] = content
        return
    for key in target.keys() - content.keys():
        del target[key]
    target.update(content)


def contents(module: str, path: str) -> "Setting":
    read = attrgetter(path)
    return module, read, lambda owner, content: refill(read(owner), content)


def attribute(module: str, path: str) -> "Setting":
    holder, _, name = path.rpartition(".")

    def write(owner: "Any", value: object) -> None:
        setattr(attrgetter(holder)(owner) if holder else owner, name, value)

    return module, attrgetter(path), write


def accessors(module: str, getter: str, setter: str) -> "Setting":
    return module, lambda it: getattr(it, getter)(), lambda it, to: getattr(it, setter)(to)


def write_environment(_: object, wanted: "dict[Any, Any]") -> None:
    for key in environ._data.keys() - wanted.keys():
        del environ[os.fsdecode(key)]
    for key, value in wanted.items() - environ._data.items():
        environ[os.fsdecode(key)] = os.fsdecode(value)
    if not WINDOWS:
        time.tzset()


SIGNALS = [number for number in signals.valid_signals() if number < 32]


def write_signals(_: object, wanted: "dict[int, object]") -> None:
    for number, handler in wanted.items():
        if handler is not None and signals.getsignal(number) != handler:
            signals.signal(number, handler)


def read_umask(_: object) -> int:
    mask = os.umask(0o077)
    os.umask(mask)
    return mask


FRESH_LOGGER = {"level": 0, "propagate": True, "disabled": False, "handlers": [], "filters": []}


def all_loggers(logging: "Any") -> "list[Any]":
    named = logging.root.manager.loggerDict.values()
    return [logging.root, *(one for one in named if type(one) is not logging.PlaceHolder)]


def read_loggers(logging: "Any") -> "dict[Any, Any]":
    return {
        (logger, field): value[:] if type(value) is list else value
        for logger in all_loggers(logging)
        for field, fresh in FRESH_LOGGER.items()
        for value in [getattr(logger, field)]
        if value != fresh
    }


def write_loggers(logging: "Any", wanted: "dict[Any, Any]") -> None:
    for logger in all_loggers(logging):
        for field, fresh in FRESH_LOGGER.items():
            value = wanted.get((logger, field), fresh)
            setattr(logger, field, value[:] if type(value) is list else value)
    logging.root.manager._clear_cache()


def close_handlers(logging: "Any", kept: "list[Any]") -> None:
    logging.shutdown([handler for handler in logging._handlerList if handler not in kept])


def forget_loggers(logging: "Any", _: object) -> None:
    """Drops those that nothing else holds, which dictConfig would disable in the next run."""
    manager = logging.root.manager
    weak = {logger.name: ref(logger) for logger in all_loggers(logging)[1:]}
    manager.loggerDict.clear()
    for name in sorted(weak):
        logger = weak[name]()
        if logger is not None:
            manager.loggerDict[name] = logger
            manager._fixupParents(logger)


def write_loguru_sinks(loguru: "Any", wanted: "list[int]") -> None:
    logger, is_default = loguru.logger, wanted == [0]
    for number in list(logger._core.handlers):
        if is_default or number not in wanted:
            logger.remove(number)
    if is_default:
        logger._core.__init__()
        logger.add(sys.__stderr__)


def copy_tree(tree: "dict[str, Any]") -> "dict[str, Any]":
    return {key: copy_tree(one) if type(one) is dict else one for key, one in tree.items()}


# Where a script may leave an object that still has something to write, such as a log's handler.
WRITERS: "list[Setting]" = [
    contents("builtins", "__dict__"),
    ("logging", attrgetter("_handlerList"), close_handlers),
    ("loguru", lambda loguru: sorted(loguru.logger._core.handlers), write_loguru_sinks),
    contents("sys", "__dict__"),
]

SETTINGS: "list[Setting]" = [
    *WRITERS,
    ("logging", read_loggers, write_loggers),
    ("logging", lambda logging: list(logging.root.manager.loggerDict), forget_loggers),
    contents("logging", "_levelToName"),
    contents("logging", "_nameToLevel"),
    attribute("logging", "root.manager.disable"),
    attribute("logging", "Formatter.converter"),
    attribute("logging", "_loggerClass"),
    attribute("logging", "_logRecordFactory"),
    attribute("logging", "_warnings_showwarning"),
    attribute("logging", "raiseExceptions"),
    contents("sys", "path"),
    contents("sys", "meta_path"),
    contents("sys", "path_hooks"),
    contents("sys", "path_importer_cache"),
    contents("sys", "modules"),
    accessors("sys", "getrecursionlimit", "setrecursionlimit"),
    accessors("sys", "gettrace", "settrace"),
    accessors("sys", "getprofile", "setprofile"),
    attribute("os", "environ"),
    ("os", attrgetter("environ._data"), write_environment),
    ("os", read_umask, lambda _, mask: os.umask(mask)),
    ("gc", lambda _: gc.isenabled(), lambda _, enabled: gc.enable() if enabled else gc.disable()),
    ("_signal", lambda _: dict(zip(SIGNALS, map(signals.getsignal, SIGNALS))), write_signals),
    ("_locale", lambda it: it.setlocale(it.LC_ALL), lambda it, to: it.setlocale(it.LC_ALL, to)),
    contents("warnings", "__dict__"),
    contents("warnings", "filters"),
    contents("warnings", "onceregistry"),
    accessors("_socket", "getdefaulttimeout", "setdefaulttimeout"),
    accessors("_csv", "field_size_limit", "field_size_limit"),
    attribute("asyncio.events", "_event_loop_policy"),
    attribute("multiprocessing.context", "_default_context._actual_context"),
    attribute("tempfile", "tempdir"),
    attribute("threading", "excepthook"),
    attribute("urllib.request", "_opener"),
    (
        "pandas._config.config",
        lambda config: copy_tree(config._global_config),
        lambda config, wanted: refill(config._global_config, copy_tree(wanted)),
    ),
]

KEPT_MODULES = next(one for one in SETTINGS if one[0] == "sys" and one[1](sys) is sys.modules)
if hasattr(sys, "get_int_max_str_digits"):
    SETTINGS.append(accessors("sys", "get_int_max_str_digits", "set_int_max_str_digits"))


def forget_shown_warnings(module: "Any") -> "Callable[[], object]":
    if sys.version_info < (3, 14):
        return module._filters_mutated  # type: ignore[no-any-return]
    steps = module._acquire_lock, module._filters_mutated_lock_held, module._release_lock
    return lambda: [step() for step in steps]


def bound(name: str, *arguments: "Callable[[], object]") -> "Callable[[Any], Callable[[], object]]":
    def bind(module: "Any") -> "Callable[[], object]":
        function = getattr(module, name)
        return lambda: function(*[argument() for argument in arguments])

    return bind


# State that has no value to put back. Each takes its module, and returns a function that resets it.
RESTARTS: "dict[str, Callable[[Any], Callable[[], object]]]" = {
    "_warnings": forget_shown_warnings,
    "linecache": bound("clearcache"),
    "random": bound("seed", lambda: int.from_bytes(os.urandom(16), "big")),
    "matplotlib.pyplot": bound("close", lambda: "all"),
    "fileinput": bound("close"),
}
