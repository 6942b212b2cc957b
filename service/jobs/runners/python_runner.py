"""Runs one script afresh for each request, in an interpreter that stays alive.

The server sends this text to `python -c`, and then speaks the protocol in docs/warm-jobs.md. A run
must give what `python script.py` gives. So all that a run changed is put back, and when that cannot
be done, the interpreter exits as it would have and the server starts another.

It imports next to nothing, since whatever it imports would hide a module beside the script.
"""

import sys

FOLDER_IS_ON_PATH = sys.path[:1] == [""]
if FOLDER_IS_ON_PATH:
    del sys.path[0]

import _ast  # noqa: E402
import _thread  # noqa: E402
import atexit  # noqa: E402
import builtins  # noqa: E402
import ctypes  # noqa: E402
import gc  # noqa: E402
import os  # noqa: E402
import time  # noqa: E402
from _operator import attrgetter  # noqa: E402
from _weakref import ref  # noqa: E402

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from types import CodeType
    from typing import Any, NoReturn

    # The module that it is in, how to read it, and how to write it. Both are given the module.
    Setting = tuple[str, Callable[[Any], Any], Callable[[Any, Any], object]]

bootstrap: "Any" = sys.modules["_frozen_importlib"]
loaders: "Any" = sys.modules["_frozen_importlib_external"]
signals: "Any" = __import__("_signal")
contexts: "Any" = __import__("_contextvars")
environ: "Any" = os.environ
modules = sys.modules
Module = type(sys)
WINDOWS = os.name == "nt"
READ_BYTES = os.O_RDONLY | getattr(os, "O_BINARY", 0)
libc: "Any" = ctypes.CDLL("ucrtbase" if WINDOWS else None)

# Far from the descriptors that a script opens or guesses.
CHANNEL, SPARE_OUTPUT, SPARE_ERROR = 200, 201, 202


def write_all(descriptor: int, data: bytes) -> None:
    written = os.write(descriptor, data)
    while written < len(data):
        written += os.write(descriptor, memoryview(data)[written:])


def read_file(path: str) -> bytes:
    """In half the system calls that open() makes."""
    descriptor, content = os.open(path, READ_BYTES), b""
    try:
        while more := os.read(descriptor, max(len(content), 16384)):
            content += more
    finally:
        os.close(descriptor)
    return content


class Channel:
    def __init__(self) -> None:
        os.dup2(0, CHANNEL, inheritable=False)
        self.requests = open(CHANNEL, "rb", closefd=False)

    def say(self, line: str) -> bool:
        """False if the script has closed the channel."""
        try:
            os.write(CHANNEL, line.encode(errors="replace") + b"\n")
        except OSError:
            return False
        return True

    def receive(self) -> "list[bytes]":
        """A run's arguments, variables and input; nothing once the server has gone."""
        return list(map(self.requests.read, map(int, self.requests.readline().split()[1:])))


class CStreams:
    """The C library's own buffers, which extensions print to and read from."""

    def __init__(self) -> None:
        if WINDOWS:
            stream = libc["__acrt_iob_func"]
            stream.restype = ctypes.c_void_p
            self.stdin, resets = ctypes.c_void_p(stream(0)), ["rewind"]
        else:
            self.stdin = ctypes.c_void_p.in_dll(libc, "stdin")
            resets = ["__fpurge", "clearerr"]
        self.resets = [libc[name] for name in resets]

    def flush(self) -> None:
        for reset in self.resets:
            reset(self.stdin)
        libc.fflush(None)


class Stream:
    """A standard stream. Its objects stay the same ones, since modules keep hold of them."""

    def __init__(self, text: "Any") -> None:
        self.text, self.buffer = text, text.buffer
        self.raw = getattr(text.buffer, "raw", text.buffer)
        self.number, self.name, self.mode = text.fileno(), text.name, text.mode
        newline = None if WINDOWS else "\n"
        self.options = text.encoding, text.errors, newline, text.line_buffering, text.write_through

    def is_sound(self) -> bool:
        """False if it is closed, or holds bytes that cannot be written."""
        try:
            self.buffer.flush()
        except (OSError, ValueError):
            return False
        return True

    def renew(self, was_sound: bool) -> None:
        """Undoes any closing or reconfiguring, and drops what is unread or unwritten."""
        if not was_sound:
            vars(self.buffer).clear()
            vars(self.raw).clear()
            self.raw.__init__(self.number, self.mode, False)
            self.raw.name = self.name
        if self.buffer is not self.raw and (self.number == 0 or not was_sound):
            self.buffer.__init__(self.raw, self.raw._blksize)
        vars(self.text).clear()
        self.text.__init__(self.buffer, *self.options)
        self.text.mode = self.mode


class Streams:
    SURELY_FITS_A_PIPE = 4096
    SET_PIPE_SIZE = 1031  # For fcntl, on Linux.

    def __init__(self) -> None:
        os.dup2(1, SPARE_OUTPUT, inheritable=False)
        os.dup2(2, SPARE_ERROR, inheritable=False)
        self.c_streams = CStreams()
        self.all = [Stream(text) for text in (sys.stdin, sys.stdout, sys.stderr)]

    def renew(self) -> None:
        """Undoes any redirecting, and opens the next run's input."""
        were_sound = list(map(Stream.is_sound, self.all))
        os.dup2(SPARE_OUTPUT, 1)
        os.dup2(SPARE_ERROR, 2)
        reader, self.input = os.pipe()
        self.become_input(reader)
        for stream, was_sound in zip(self.all, were_sound):
            stream.renew(was_sound)

    @staticmethod
    def become_input(descriptor: int) -> None:
        if descriptor == 0:
            os.set_inheritable(0, True)
        else:
            os.dup2(descriptor, 0)
            os.close(descriptor)

    def give(self, data: bytes) -> None:
        """What no pipe can hold waits in a nameless file, as a feeding thread would upset fork."""
        if len(data) <= self.SURELY_FITS_A_PIPE or self.widen_input(len(data)):
            write_all(self.input, data)
        else:
            file = self.nameless_file()
            write_all(file, data)
            os.lseek(file, 0, os.SEEK_SET)
            self.become_input(file)
        os.close(self.input)

    def widen_input(self, size: int) -> bool:
        return not WINDOWS and libc.fcntl(self.input, self.SET_PIPE_SIZE, size) >= size

    @staticmethod
    def nameless_file() -> int:
        if hasattr(os, "memfd_create"):
            return os.memfd_create("input")
        import tempfile

        with tempfile.TemporaryFile() as file:
            return os.dup(file.fileno())

    def flush(self) -> None:
        for name in "stdout", "stderr", "__stdout__", "__stderr__":
            try:
                getattr(sys, name).flush()
            except Exception:
                pass  # The script has closed or removed it.


class Variables:
    """The environment variables of one run.

    glibc's setenv, which os.environ calls, never frees a value. Its putenv borrows ours.
    """

    def __init__(self) -> None:
        self.lent: "dict[bytes, bytes]" = {}
        self.data = environ._data
        self.putenv, self.unsetenv = os.putenv, os.unsetenv
        atexit.register(self.hand_over)

    def set(self, entries: bytes) -> None:
        for entry in entries.split(b"\0")[:-1]:
            name, _, value = entry.partition(b"=")
            if WINDOWS:
                environ[name.decode()] = value.decode()
            else:
                self.lent[name], self.data[name] = entry, value
                libc.putenv(entry)

    def unset(self) -> None:
        for name in self.lent:
            self.data.pop(name, None)
            self.unsetenv(name)
        self.lent.clear()

    def hand_over(self) -> None:
        """Before Python frees what was lent."""
        for name in self.lent.keys() & self.data.keys():
            self.putenv(name, self.data[name])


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
    return (
        module,
        lambda owner: getattr(owner, getter, bool)(),
        lambda owner, value: getattr(owner, setter)(value),
    )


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
    accessors("sys", "get_int_max_str_digits", "set_int_max_str_digits"),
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

# What has no value to put back, but is started over.
RESTARTS: "list[tuple[str, Callable[[Any], object]]]" = [
    ("_warnings", lambda it: getattr(it, "_filters_mutated", bool)()),
    ("linecache", lambda it: it.clearcache()),
    ("random", lambda it: it.seed(int.from_bytes(os.urandom(16), "big"))),
    ("matplotlib.pyplot", lambda it: it.close("all")),
    ("fileinput", lambda it: it.close()),
]


class Baseline:
    """The interpreter's settings as each run finds them.

    An installed module is imported once, so what it changes while this is entered is for good.
    """

    def __init__(self) -> None:
        self.lock = _thread.allocate_lock()
        self.depth = 0
        self.owners: "dict[str, Any]" = {}
        self.adopt(self.read())

    def adopt(self, values: "dict[Setting, Any]") -> None:
        self.values = values
        self.readers = [(read, self.owners[name]) for name, read, _ in values]
        self.before: "dict[Setting, Any]" = {}
        self.has_grown = True

    def read(self) -> "dict[Setting, Any]":
        values = {}
        for setting in SETTINGS:
            name, read, _ = setting
            if name in modules:
                try:
                    value = read(self.owners.setdefault(name, modules[name]))
                except AttributeError:
                    del self.owners[name]  # A module beside the script, or a later Python's.
                    continue
                values[setting] = value.copy() if type(value) in (list, dict) else value
        return values

    def __enter__(self) -> None:
        with self.lock:
            self.depth += 1
            if self.depth == 1:
                self.before = self.read()

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.depth -= 1
            if self.depth == 0:
                values = self.read()
                for setting in values.keys() & self.values.keys() & self.before.keys():
                    base, before = self.values[setting], self.before[setting]
                    values[setting] = merged(base, before, values[setting])
                self.adopt(values)

    def put_back(self, settings: "Iterable[Setting]") -> None:
        for setting in settings:
            name, read, write = setting
            if setting in self.values and not same(read(self.owners[name]), self.values[setting]):
                write(self.owners[name], self.values[setting])

    def restore(self) -> None:
        if not same([read(owner) for read, owner in self.readers], [*self.values.values()]):
            self.put_back(self.values)
        for name, restart in RESTARTS:
            if name in modules:
                restart(modules[name])


def as_import_machinery(function: "Any") -> "Any":
    """Tracebacks and warnings pass over the frames of this file name."""
    function.__code__ = function.__code__.replace(co_filename="<frozen importlib._bootstrap>")
    return function


class Imports:
    """Keeps installed modules, and has the script's own run afresh from their present text."""

    def __init__(self, baseline: Baseline) -> None:
        self.baseline = baseline
        library = os.path.dirname(os.__file__)
        extensions = os.path.dirname(getattr(modules["_ctypes"], "__file__", os.__file__))
        self.standard = {library, extensions, os.path.join(library, "lib-dynload")}
        self.records: "dict[str, set[str]]" = {}
        self.compiled: "dict[str, tuple[bytes, CodeType]]" = {}
        self.own: "set[str]" = set()
        self.own_loaders: "list[Any]" = []  # Weakly. Each lasts as long as its module's globals.
        self.own_extension = ""
        self.load_unwatched, bootstrap._load_unlocked = bootstrap._load_unlocked, self.load

    def is_installed(self, spec: "Any") -> bool:
        package, dot, _ = spec.name.partition(".")
        if dot:
            return package not in self.own
        places = spec.submodule_search_locations or [spec.origin] * spec.has_location
        return not places or any(self.was_put_by_installer(*os.path.split(at)) for at in places)

    def was_put_by_installer(self, folder: str, entry: str) -> bool:
        if folder in self.standard or "site-packages" in folder or "dist-packages" in folder:
            return True
        if folder not in self.records:  # As after "pip install --target".
            self.records[folder] = set()
            for name in os.listdir(folder) if os.path.isdir(folder) else []:
                record = os.path.join(folder, name, "RECORD")
                if name.endswith(".dist-info") and os.path.isfile(record):
                    with open(record, encoding="utf-8") as lines:
                        self.records[folder] |= {one.split(",")[0].split("/")[0] for one in lines}
        return entry in self.records[folder]

    @as_import_machinery
    def load(self, spec: "Any") -> "Any":
        if self.is_installed(spec):
            with self.baseline:
                return self.load_unwatched(spec)
        self.own.add(spec.name)
        if type(spec.loader) is loaders.SourceFileLoader:
            self.own_loaders.append(ref(spec.loader))
            spec.loader.get_code = as_import_machinery(lambda _: self.code_of(spec.origin))
        elif type(spec.loader) is loaders.ExtensionFileLoader:
            self.own_extension = spec.name
        return self.load_unwatched(spec)

    @as_import_machinery
    def code_of(self, path: str) -> "CodeType":
        """By the file's bytes, since an edit may leave its size and time as they were."""
        source = read_file(path)
        known = self.compiled.get(path)
        if known is None or known[0] != source:
            call = bootstrap._call_with_frames_removed
            known = self.compiled[path] = source, call(compile, source, path, "exec", 0, True)
        return known[1]

    def new_main(self, path: str) -> "dict[str, Any]":
        main = modules["__main__"] = Module("__main__")
        if "multiprocessing" in modules:
            modules["__mp_main__"] = main
        loader = loaders.SourceFileLoader("__main__", path)
        self.own.update(("__main__", "__mp_main__"))
        self.own_loaders.append(ref(loader))
        names = vars(main)
        if sys.version_info < (3, 14):
            names["__annotations__"] = {}
        names.update(__loader__=loader, __builtins__=builtins, __file__=path, __cached__=None)
        return names

    def forget_own(self) -> None:
        kept = self.baseline.values[KEPT_MODULES]
        for name in self.own:
            modules.pop(name, None)
            kept.pop(name, None)
        self.own.clear()

    def own_are_gone(self) -> bool:
        self.own_loaders = [loader for loader in self.own_loaders if loader() is not None]
        return not self.own_loaders

    def preload(self, path: str) -> None:
        """Does the imports that the script opens with, up to the first of its own modules."""
        try:
            tree: "Any" = compile(read_file(path), path, "exec", _ast.PyCF_ONLY_AST, True)
            for node in tree.body:
                if isinstance(node, _ast.Expr) and isinstance(node.value, _ast.Constant):
                    continue
                wanted: "list[tuple[str, list[str]]]"
                if isinstance(node, _ast.Import):
                    wanted = [(alias.name, []) for alias in node.names]
                else:
                    wanted = [(node.module, [alias.name for alias in node.names])]
                for name, members in wanted:
                    package = name.partition(".")[0]
                    if package in modules or self.is_installed(bootstrap._find_spec(package, None)):
                        __import__(name, fromlist=members)
                    else:
                        return
        except (Exception, SystemExit):
            pass  # The first other statement, or a fault that the first run will report.


KEPT_MODULES = next(one for one in SETTINGS if one[0] == "sys" and one[1](sys) is modules)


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


def report(error: BaseException) -> None:
    ours = id(globals()), id(vars(bootstrap))
    trace = error.__traceback__
    while trace is not None and id(trace.tb_frame.f_globals) in ours:
        trace = trace.tb_next
    sys.excepthook(type(error), error.with_traceback(trace), trace)


def exit_code_of(error: BaseException) -> int:
    if not isinstance(error, SystemExit):
        report(error)
        return 1
    if error.code is None or isinstance(error.code, int):
        return int(error.code or 0)
    print(error.code, file=sys.stderr)
    return 1


def unfrozen_caches() -> "list[Any]":
    cache = getattr(modules.get("functools"), "_lru_cache_wrapper", None)
    return [one for one in gc.get_objects() if type(one) is cache]


class Runner:
    def __init__(self, script: str) -> None:
        self.itself = modules["__main__"]
        self.pid = os.getpid()
        self.channel = Channel()
        self.streams = Streams()
        self.variables = Variables()
        self.script = script
        self.home = os.getcwd() if WINDOWS else environ.get("PWD", os.getcwd())
        self.path = os.path.abspath(script) if WINDOWS else os.path.join(os.getcwd(), script)
        if sys.version_info < (3, 9):
            self.path = script
        self.folder = self.find_folder()
        self.file_id = 0
        if FOLDER_IS_ON_PATH:
            sys.path.insert(0, self.folder)
        sys.argv[:] = [script]

        self.bypassed: "set[str]" = set()
        self.putenv, self.unsetenv = os.putenv, os.unsetenv
        vars(os).update(putenv=self.watched(os.putenv), unsetenv=self.watched(os.unsetenv))
        self.baseline = Baseline()
        self.imports = Imports(self.baseline)
        self.exit_handlers = ExitHandlers(self.baseline)
        self.caches: "list[Any]" = []
        self.lasting_threads = 0

    def find_folder(self) -> str:
        path = os.path.abspath(self.script) if WINDOWS else os.path.realpath(self.script)
        return os.path.dirname(path)

    def watched(self, change: "Any") -> "Any":
        """os.environ does not see what a script passes straight to os.putenv."""

        def call(name: "Any", *value: object) -> None:
            change(name, *value)
            if not self.baseline.depth:
                self.bypassed.add(os.fsdecode(name))

        return call

    def serve(self) -> None:
        self.streams.renew()
        self.streams.give(b"")
        with self.baseline:
            self.imports.preload(self.path)
        self.imports.forget_own()
        self.flush()
        self.lasting_threads = _thread._count()
        self.prepare()
        self.channel.say("ready")
        is_fit = True
        while request := self.channel.receive():
            if not is_fit or self.has_moved():
                self.channel.say("stale")
                return
            code = self.run(*request)
            del request
            if not self.channel.say(f"done {code & (0xFFFFFFFF if WINDOWS else 0xFF)}"):
                sys.exit(code)
            try:
                self.prepare()
            except Exception:
                is_fit = False  # To exit now could fail a request that is on its way.

    def has_moved(self) -> bool:
        """As when a link that names the current release is pointed at another folder."""
        try:
            os.chdir(self.home)
        except OSError:
            return True
        try:
            known, self.file_id = self.file_id, os.stat(self.script).st_ino
        except OSError:
            return False  # For the run to report.
        return known != self.file_id and self.find_folder() != self.folder

    def prepare(self) -> None:
        """The part of the tidying that no caller need wait for."""
        self.variables.unset()
        self.baseline.restore()
        while self.bypassed:
            name = self.bypassed.pop()
            self.putenv(name, environ[name]) if name in environ else self.unsetenv(name)
        self.streams.renew()
        if self.baseline.has_grown:  # Freezing what stays makes each run's collection a short one.
            self.baseline.has_grown = False
            gc.collect()
            self.caches += unfrozen_caches()
            gc.freeze()

    def run(self, arguments: bytes, variables: bytes, data: bytes) -> int:
        self.streams.give(data)
        sys.argv[:] = [self.script, *os.fsdecode(arguments).split("\0")[:-1]]
        self.variables.set(variables)
        code = self.execute()

        if os.getpid() != self.pid or self.has_threads_to_wait_for():
            self.leave(code, "the script ended before its threads")
        self.exit_handlers.call_all()
        if _thread._count() > self.lasting_threads and not self.threads_end_at_once():
            self.leave(code, "the script left a thread running")
        if self.imports.own_extension:
            self.leave(code, f"{self.imports.own_extension} is compiled, and is not installed")
        try:
            if not self.clean_up():
                self.leave(code, "an installed module keeps hold of the script's code")
        except Exception as error:
            self.leave(code, f"the script's changes cannot be undone ({type(error).__name__})")
        return code

    def execute(self) -> int:
        names = self.imports.new_main(self.path)
        try:
            try:
                contexts.copy_context().run(exec, self.read_script(), names)
            finally:
                self.streams.flush()
        except KeyboardInterrupt as error:  # Python answers this one by signalling itself.
            report(error)
            sys.excepthook = lambda *_: None
            self.exit_handlers.register_for_good(self.exit_handlers.call_all)
            raise
        except BaseException as error:
            return exit_code_of(error)
        return 0

    def read_script(self) -> "CodeType":
        try:
            code: "CodeType" = self.imports.code_of(self.path)
            return code
        except OSError as error:
            why = f"[Errno {error.errno}] {error.strerror}"
            print(f"{sys.executable}: can't open file {self.path!r}: {why}", file=sys.stderr)
            sys.exit(2)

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
        self.imports.forget_own()
        gc.collect()  # While finalizers still see the run's folder, variables and streams.
        self.streams.flush()
        self.baseline.put_back(WRITERS)
        if not self.imports.own_are_gone():
            self.baseline.restore()
            gc.collect()
        if not self.imports.own_are_gone():
            # Such as typing's, which has the classes that annotations name.
            for cache in self.caches + unfrozen_caches():
                cache.cache_clear()
            gc.collect()
        self.flush()
        if WINDOWS:
            os.chdir(self.home)  # A process's working folder cannot be deleted.
        return self.imports.own_are_gone()

    def flush(self) -> None:
        self.streams.flush()
        self.streams.c_streams.flush()

    def leave(self, code: int, why: str) -> "NoReturn":
        """Ends the run as a cold one ends. A forked copy of the script does so in silence."""
        if os.getpid() == self.pid:
            self.channel.say(f"leaving {why}")
        self.exit_handlers.register_for_good(self.exit_handlers.call_all)
        sys.exit(code)


if __name__ == "__main__":
    Runner(environ.pop("TIDEPOOL_SCRIPT")).serve()
