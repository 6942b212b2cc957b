"""A Python program as syntax trees: the script, and the modules of its own that it reaches.

Nothing here imports or runs any of it.
"""

from __future__ import annotations

import ast
import glob
import os
import re
import site
from collections import defaultdict
from contextlib import suppress
from importlib import metadata
from importlib.machinery import PathFinder
from typing import Any, Iterator, Union

Function = Union[ast.FunctionDef, ast.AsyncFunctionDef]
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
UNKNOWN: Any = object()  # A value that only running the program would give.
MOST_MODULES = 40
ENTRY_POINT = re.compile(r"(^|_)(main|cli|run|app|launch|cmdline)($|_)")


def last_name(node: ast.AST | None) -> str:
    """The last word of `a.b.c`, `c(...)` or `c[...]`."""
    if isinstance(node, ast.Call):
        return last_name(node.func)
    if isinstance(node, ast.Subscript):
        return last_name(node.value)
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def dotted(node: ast.AST | None) -> str:
    if isinstance(node, ast.Attribute):
        return f"{dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def keyword(call: ast.Call, name: str, position: int | None = None) -> ast.expr | None:
    given = next((one.value for one in call.keywords if one.arg == name), None)
    if given is None and position is not None and position < len(call.args):
        return call.args[position]
    return given


def parameters(function: Function | ast.Lambda) -> list[ast.arg]:
    return [*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs]


def package_folders(python: str) -> list[str]:
    """Where that Python has its packages, and then this one. They stay off sys.path."""
    beside = glob.escape(os.path.dirname(python))
    folders = []
    for pattern in (
        "Lib/site-packages",
        "../Lib/site-packages",
        "../local/lib/python3*/*-packages",
        "../lib*/python3*/*-packages",
    ):
        folders += sorted(glob.glob(os.path.join(beside, pattern)))
    folders += site.getsitepackages()
    for folder in list(folders):
        # An editable install names its folder in a .pth file. A line of code there names none.
        for file in sorted(glob.glob(os.path.join(glob.escape(folder), "*.pth"))):
            with suppress(OSError), open(file, errors="replace") as lines:
                folders += [os.path.join(folder, line.strip()) for line in lines]
    return list(dict.fromkeys(os.path.normpath(one) for one in folders if os.path.isdir(one)))


def find_module(name: str, folders: list[str]) -> str | None:
    """Its source file. The finder is asked for one part at a time, so that it imports no parent."""
    origin = None
    for part in name.split("."):
        spec = PathFinder.find_spec(part, folders)
        if spec is None:
            return None
        origin = spec.origin
        folders = [os.path.join(folder, part) for folder in folders]
    return origin if origin and origin.endswith(".py") else None


def launched_by(tree: ast.Module, packages: list[str]) -> ast.Module | None:
    """For a setuptools launcher, a script that imports and calls its entry point directly."""
    for call in ast.walk(tree):
        if isinstance(call, ast.Call) and last_name(call) == "load_entry_point":
            words = [getattr(one, "value", None) for one in call.args]
            if len(words) != 3 or not all(isinstance(one, str) for one in words):
                continue
            package, group, name = map(str, words)
            for found in metadata.distributions(name=package.partition("==")[0], path=packages):
                for entry in found.entry_points:
                    target = re.match(r"([\w.]+) *: *(\w+)([\w.]*)", entry.value)
                    if target and (entry.group, entry.name) == (group, name):
                        return ast.parse(
                            "from {} import {} as main; main{}()".format(*target.groups())
                        )
    return None


class Module:
    def __init__(self, file: str, name: str, packages: list[str]) -> None:
        with open(file, "rb") as source:
            self.tree = ast.parse(source.read(), file)
        if name == "__main__":
            self.tree = launched_by(self.tree, packages) or self.tree
        self.package = name if file.endswith("__init__.py") else name.rpartition(".")[0]
        self.imports: dict[str, str] = {}  # What each name stands for, in full.
        for node in ast.walk(self.tree):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    top = alias.name.partition(".")[0]
                    self.imports[alias.asname or top] = alias.name if alias.asname else top
            elif isinstance(node, ast.ImportFrom):
                base = [self.package.rsplit(".", node.level - 1)[0]] if node.level else []
                for alias in node.names:
                    parts = [*base, node.module, alias.name]
                    self.imports[alias.asname or alias.name] = ".".join(filter(None, parts))

    def full_name(self, node: ast.AST | None) -> str:
        first, dot, rest = dotted(node).partition(".")
        return self.imports.get(first, first) + dot + rest


class Program:
    """The whole script, and of other modules the top-level definitions that it leads to."""

    def __init__(self, file: str, packages: list[str]) -> None:
        self.script = Module(file, "__main__", packages)
        self._packages = packages
        self.nodes: list[ast.AST] = []
        self.parent: dict[ast.AST, ast.AST] = {}
        self.definitions: dict[str, list[Function | ast.ClassDef]] = defaultdict(list)
        self._assigned: dict[str, list[ast.expr]] = defaultdict(list)
        self._module_of: dict[ast.AST, Module] = {}
        self._folder = os.path.dirname(os.path.realpath(file))
        self._modules: dict[str, Module | None] = {}
        self._own_packages: set[str] = set()
        waiting: list[tuple[Module, ast.AST]] = [(self.script, self.script.tree)]
        while waiting:
            module, root = waiting.pop(0)
            if root not in self._module_of:
                waiting.extend(self._index(module, root))

    def _index(self, module: Module, root: ast.AST) -> Iterator[tuple[Module, ast.AST]]:
        nodes = sorted(
            ast.walk(root),
            key=lambda one: (getattr(one, "lineno", 0), getattr(one, "col_offset", 0)),
        )
        for node in nodes:
            self.nodes.append(node)
            self._module_of[node] = module
            self.parent.update((child, node) for child in ast.iter_child_nodes(node))
            if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
                self.definitions[node.name].append(node)
            elif isinstance(node, ast.Assign):
                self._assigned[dotted(node.targets[0])].append(node.value)
            elif isinstance(node, ast.AnnAssign) and node.value:
                self._assigned[dotted(node.target)].append(node.value)
        for name in dict.fromkeys(dotted(node) for node in nodes):
            yield from self._definitions_of(module, name, depth=0)

    def _definitions_of(
        self, module: Module, name: str, depth: int
    ) -> Iterator[tuple[Module, ast.AST]]:
        first, dot, rest = name.partition(".")
        if not first or depth > 8:
            return
        if first not in module.imports:
            yield from ((module, node) for node in module.tree.body if self._defines(node, first))
            return
        parts = (module.imports[first] + dot + rest).split(".")
        is_named_so = ENTRY_POINT.search(first) or ENTRY_POINT.search(parts[-1])
        is_entry = module is self.script and is_named_so and self._is_launcher()
        if is_entry or find_module(parts[0], [self._folder]):
            self._own_packages.add(parts[0])
        for cut in range(len(parts) - 1, 0, -1) if parts[0] in self._own_packages else ():
            if other := self._load(".".join(parts[:cut])):
                yield from self._definitions_of(other, ".".join(parts[cut:]), depth + 1)
                return

    def _is_launcher(self) -> bool:
        """Whether the script only calls an installed package, as those that pip writes do."""
        return sum(isinstance(node, ast.Call) for node in ast.walk(self.script.tree)) < 8

    @staticmethod
    def _defines(node: ast.stmt, name: str) -> bool:
        """A decorator such as @cli.command() adds to `cli`, and so counts as defining it."""
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            calls = [one.func for one in node.decorator_list if isinstance(one, ast.Call)]
            return node.name == name or any(dotted(one) == name + ".command" for one in calls)
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            return dotted(node.value.func).startswith(name + ".add_")
        if isinstance(node, ast.AnnAssign):
            return dotted(node.target) == name
        return isinstance(node, ast.Assign) and dotted(node.targets[0]) == name

    def _load(self, name: str) -> Module | None:
        if name not in self._modules and sum(map(bool, self._modules.values())) < MOST_MODULES:
            file = find_module(name, [self._folder, *self._packages])
            try:
                self._modules[name] = Module(file, name, self._packages) if file else None
            except (OSError, SyntaxError, ValueError):
                self._modules[name] = None  # The run will say what is wrong with it.
        return self._modules.get(name)

    def full_name(self, node: ast.AST | None) -> str:
        """Such as "os.path.join", however it was imported. For a call, that of what it calls."""
        if isinstance(node, ast.Call):
            node = node.func
        return self._module_of[node].full_name(node) if node in self._module_of else dotted(node)

    def in_script(self, node: ast.AST) -> bool:
        return self._module_of.get(node) is self.script

    def imports(self, package: str) -> bool:
        return any(name.partition(".")[0] == package for name in self.script.imports.values())

    def calls(self, *names: str) -> list[ast.Call]:
        return [one for one in self.nodes if isinstance(one, ast.Call) and last_name(one) in names]

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parent:
            node = self.parent[node]
            yield node

    def is_always_reached(self, node: ast.AST) -> bool:
        for holder in self.ancestors(node):
            if isinstance(holder, ast.If) and "__main__" in ast.dump(holder.test):
                continue
            if isinstance(holder, (ast.If, ast.For, ast.While, ast.ExceptHandler)):
                return False
        return True

    def function_around(self, node: ast.AST) -> Function | None:
        return next((one for one in self.ancestors(node) if isinstance(one, FUNCTIONS)), None)

    def origin(self, node: ast.expr | None) -> ast.expr | None:
        """What a name was assigned, if that happens once. Any other node is its own origin."""
        values = self._assigned.get(dotted(node), []) if dotted(node) else []
        return values[0] if len(values) == 1 else node

    def latest(self, node: ast.expr) -> ast.expr | None:
        """What a name was last assigned above this place, or else anywhere."""
        values = self._assigned.get(dotted(node), []) if dotted(node) else []
        module = self._module_of[node]
        above = [
            one for one in values if self._module_of[one] is module and one.lineno < node.lineno
        ]
        return (above or values)[-1] if values else None

    def value(self, node: ast.expr | None, depth: int = 0) -> Any:
        """The constant that an expression stands for, None for no expression, or UNKNOWN."""
        if node is None:
            return None
        if depth > 8:
            return UNKNOWN
        if isinstance(node, ast.Name) and node.id == "__doc__":
            return ast.get_docstring(self._module_of[node].tree)
        if self.origin(node) is not node:
            return self.value(self.origin(node), depth + 1)
        if isinstance(node, (ast.List, ast.Tuple, ast.Set, ast.Dict)):
            parts = getattr(node, "keys" if isinstance(node, ast.Dict) else "elts")
            items = [self.value(part, depth + 1) for part in parts]
            return UNKNOWN if UNKNOWN in items else items
        if isinstance(node, ast.Call):
            name = last_name(node)
            if name == "keys" and isinstance(node.func, ast.Attribute):
                return self.value(node.func.value, depth + 1)
            if name in ("_", "gettext", "dedent", "list", "tuple", "sorted", "Path", "str"):
                return self.value(node.args[0], depth + 1) if len(node.args) == 1 else UNKNOWN
        try:
            return ast.literal_eval(node)
        except (ValueError, TypeError):
            return UNKNOWN

    def text(self, node: ast.expr | None) -> str:
        """A string, or the constant parts of one that is put together at run time."""
        value = self.value(node)
        if node is None or isinstance(value, str):
            return value or ""
        if isinstance(node, ast.BinOp):
            right = self.text(node.right) if isinstance(node.op, ast.Add) else ""
            return self.text(node.left) + right
        if isinstance(node, ast.JoinedStr):
            return "".join(self.text(part) or "..." for part in node.values)
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            return self.text(node.func.value)
        if isinstance(node, ast.Subscript):
            return self.text(node.value)
        return ""
