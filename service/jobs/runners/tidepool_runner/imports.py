"""Tells the script's own modules from installed ones, and notices when their files change."""

import os
import sys

from . import bootstrap, loaders, read_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType
    from typing import Any


def as_import_machinery(function: "Any") -> "Any":
    """Tracebacks and warnings pass over the frames of this file name."""
    function.__code__ = function.__code__.replace(co_filename="<frozen importlib._bootstrap>")
    return function


def identity(path: str) -> object:
    return os.stat(path).st_ino


def version(path: str) -> object:
    stat = os.stat(path)
    return stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


class Stamps:
    """The files that a process was made from. It is out of date once one of them differs."""

    def __init__(self) -> None:
        self.noted: "dict[tuple[Callable[[str], object], str], object]" = {}

    @staticmethod
    def take(stamp: "Callable[[str], object]", path: str) -> object:
        try:
            return stamp(path)
        except OSError:
            return None

    def note(self, path: str, stamp: "Callable[[str], object]" = version) -> None:
        """Call it before reading the file, so that no edit falls between the two."""
        self.noted.setdefault((stamp, path), self.take(stamp, path))

    def have_changed(self) -> bool:
        for (stamp, path), noted in [*self.noted.items()]:
            if self.take(stamp, path) != noted:
                return True
        return False


class Imports:
    """Stamps the script's own modules as they load, between watch() and stop_watching()."""

    def __init__(self) -> None:
        library = os.path.dirname(os.__file__)
        self.standard = {library, os.path.join(os.path.dirname(library), "DLLs")}
        self.standard.update(path for path in sys.path if path.endswith("lib-dynload"))
        self.records: "dict[str, set[str]]" = {}
        self.compiled: "dict[str, tuple[bytes, CodeType]]" = {}
        self.own: "set[str]" = set()
        self.stamps = Stamps()
        self.is_preloading = False
        self.load_unwatched = bootstrap._load_unlocked

    def watch(self) -> None:
        bootstrap._load_unlocked = self.load

    def stop_watching(self) -> None:
        bootstrap._load_unlocked = self.load_unwatched

    def is_installed(self, spec: "Any") -> bool:
        package, dot, _ = spec.name.partition(".")
        if dot:
            return package not in self.own
        places = spec.submodule_search_locations or [spec.origin] * spec.has_location
        return not places or any(self.was_put_by_installer(*os.path.split(at)) for at in places)

    def is_library_folder(self, folder: str) -> bool:
        return folder in self.standard or "site-packages" in folder or "dist-packages" in folder

    def was_put_by_installer(self, folder: str, entry: str) -> bool:
        if self.is_library_folder(folder):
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
        if not self.is_installed(spec):
            self.take_as_own(spec)
            self.note_file(spec)
        return self.load_unwatched(spec)

    def take_as_own(self, spec: "Any") -> None:
        self.own.add(spec.name)
        if type(spec.loader) is loaders.SourceFileLoader:
            path = spec.origin
            spec.loader.get_code = as_import_machinery(lambda _: self.code_of(path))

    def note_file(self, spec: "Any") -> None:
        if spec.has_location:
            self.stamps.note(os.path.abspath(spec.origin))

    @as_import_machinery
    def code_of(self, path: str) -> "CodeType":
        """By the file's bytes, since an edit may leave its size and time as they were."""
        source = read_file(path)
        known = self.compiled.get(path)
        if known is None or known[0] != source:
            call = bootstrap._call_with_frames_removed
            known = self.compiled[path] = source, call(compile, source, path, "exec", 0, True)
        return known[1]
