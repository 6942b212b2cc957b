"""Follows a value through a program, to find what is done with it.

The words for that are those of `Use` in declaration.h.
"""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from typing import Iterable, Iterator, Tuple

from script_source import FUNCTIONS, Function, Program, keyword, last_name, parameters

# Where the value stands in an expression: it is all of it, the folder at its start, the start of a
# name that goes on, or somewhere after the start.
WHOLE, FOLDER, STEM, PART = range(4)
Place = Tuple[ast.AST, int]

CALLS = {
    "read": r"read_\w+|load_workbook|open_workbook|loadtxt|genfromtxt|imread|ExcelFile|PdfReader"
    r"|from_?file|parse_file|load_\w*file|(numpy|torch|joblib)\.load|(etree|ElementTree)\.parse"
    r"|minidom\.parse|fileinput\.(input|FileInput)|scan_(csv|parquet)|docx\.Document",
    "write": r"to_(csv|excel|json|parquet|html|pickle|feather|xml|markdown|file)|save(fig|txt|z)?"
    r"|write_(text|bytes|csv|excel|parquet|json|html|image|pdf)|imwrite|imsave|ExcelWriter"
    r"|xlsxwriter\.Workbook|PdfPages|SimpleDocTemplate",
    "folder": r"listdir|scandir|os\.walk|iterdir|r?glob|iglob|chdir",
    "fill": r"makedirs|mkdir|extractall",
    "alter": r"os\.(remove|rename|replace|ch(mod|own)|system)|unlink|rmdir|rmtree|shutil\.move"
    r"|(sqlite3|duckdb)\.connect|shelve\.open|FileHandler|urlopen|urlretrieve|copytree",
    "path": r"os\.path\.\w+|os\.l?stat|exists|is_file|is_dir|(Pure)?(Posix|Windows)?Path",
    "code": r"^(eval|exec|__import__)|os\.(popen|exec\w+)|import_module|resolve_name"
    r"|run_(path|module)|getoutput|pickle\.loads",
}
EXTENSIONS = {"excel": ".xlsx", "workbook": ".xlsx", "savefig": ".png", "pdf": ".pdf"}
EXTENSIONS.update({kind: "." + kind for kind in ("csv", "json", "html", "parquet", "xml")})
OPENERS = ("open", "ZipFile", "TarFile", "GzipFile")
# These give back their argument, or the object that they are called on, as much the same text.
KEEPS = re.compile(
    r"str|list|tuple|set|sorted|reversed|iter|next|enumerate|zip|\w*Path|fspath|abspath|realpath"
    r"|normpath|expand(user|vars)|resolve|absolute|as_posix|[lr]?strip|lower|upper|pop"
    r"|r?split|r?partition|replace|encode|decode|Request"
)
SHORTENS = ("with_suffix", "with_name", "with_stem", "splitext", "dirname", "parent")


def use_by_call(program: Program, call: ast.Call, on_object: bool = False) -> str:
    """What a call does with its first argument, or with the object that it is a method of."""
    name, full = last_name(call), program.full_name(call)
    if name in OPENERS:
        mode = program.value(keyword(call, "mode", 0 if on_object else 1)) or "r"
        if not isinstance(mode, str):
            return "path"
        return "write" if set(mode) & set("wxa") else "alter" if "+" in mode else "read"
    if on_object and not re.fullmatch(
        r"(read|write)_(text|bytes)|\w*(dir|glob|link)|is_file", name
    ):
        return ""
    if full == "os.system" or full.startswith("subprocess."):
        return "code"
    if name in program.definitions and "." not in full:
        return ""
    return next((use for use, one in CALLS.items() if re.search(rf"(^|\.)({one})$", full)), "")


def extension_by_call(program: Program, call: ast.Call) -> str:
    name = last_name(call).lower()
    if name == "save":
        packages = {"openpyxl": ".xlsx", "docx": ".docx", "pptx": ".pptx", "PIL": ".png"}
        return next((one for package, one in packages.items() if program.imports(package)), "")
    return next((one for word, one in EXTENSIONS.items() if word in name), "")


class Tracer:
    """Goes by names, not by the order of statements, so it may find a use that never happens."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self._names: dict[str, list[ast.AST]] = defaultdict(list)
        self._members: dict[str, list[ast.AST]] = defaultdict(list)
        for node in program.nodes:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                self._names[node.id].append(node)
            elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
                if program.full_name(node) not in ("os.path", "sys.path"):
                    self._members[node.attr].append(node)
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                holder = program.parent[node]
                if isinstance(holder, ast.Subscript) or last_name(holder) in ("get", "getattr"):
                    self._members[node.value].append(holder)

    def member(self, name: str) -> list[ast.AST]:
        """Where `x.name` or `x["name"]` is read, and the arguments that `f(**x)` would fill."""
        found = list(self._members[name])
        for node in self.program.nodes:
            if isinstance(node, ast.keyword) and node.arg is None:
                for function in self._called_by(self.program.parent[node]):
                    found += self.variable(name, function)
        return found

    def variable(self, name: str, scope: ast.AST | None) -> list[ast.AST]:
        reads = self._names[name]
        return [one for one in reads if scope is None or scope in self.program.ancestors(one)]

    def uses(self, reads: Iterable[ast.AST]) -> tuple[set[str], str]:
        """The uses of the value that these nodes read, and the extension that a write implies."""
        uses, extension = set(), ""
        waiting = [(node, WHOLE) for node in reads]
        seen = set(waiting)
        while waiting:
            node, shape = waiting.pop()
            for call, use in self._calls_on(node):
                if use == "write" and shape == WHOLE:
                    extension = extension or extension_by_call(self.program, call)
                uses.add(
                    "code" if use == "read" and self._runs(call) else self._as_part(use, shape)
                )
            fresh = set(self._onward(node, shape)) - seen
            seen |= fresh
            waiting.extend(fresh)
        return uses - {""}, extension

    def _runs(self, read: ast.Call) -> bool:
        """Whether the statement that reads a file also runs code, as `exec(file.read())` does."""
        statement = next(one for one in self.program.ancestors(read) if isinstance(one, ast.stmt))
        return any(self.program.full_name(one) in ("exec", "eval") for one in ast.walk(statement))

    @staticmethod
    def _as_part(use: str, shape: int) -> str:
        if shape == WHOLE or use in ("", "code"):
            return use
        if shape == FOLDER:
            return {"write": "fill", "fill": "fill", "read": "folder"}.get(use, "path")
        return "path" if shape == STEM else "part"

    def _calls_on(self, node: ast.AST) -> Iterator[tuple[ast.Call, str]]:
        program = self.program
        holder = program.parent.get(node)
        outer = program.parent.get(holder) if holder else None
        if isinstance(holder, ast.Attribute) and isinstance(outer, ast.Call):
            if outer.func is holder:
                yield outer, use_by_call(program, outer, on_object=True)
        elif isinstance(holder, ast.keyword) and isinstance(outer, ast.Call):
            if re.search(r"file|path|dir|cwd|^(io|fname|fp|args|database)$", holder.arg or ""):
                use = "folder" if holder.arg == "cwd" else use_by_call(program, outer)
                yield outer, use or ("" if self._called_by(outer) else "path")
        elif isinstance(holder, ast.Call) and node in holder.args:
            position = [one is node for one in holder.args].index(True)
            if re.fullmatch(r"shutil\.copy(2|file)?", program.full_name(holder)):
                yield holder, "write" if position else "read"
            elif position == 0:
                use = use_by_call(program, holder)
                is_content = last_name(holder) in ("write_text", "write_bytes")
                # In a list, only the first word is the program.
                is_argument = isinstance(node, ast.List) and use == "code"
                is_fixed = is_argument and isinstance(getattr(node, "elts")[0], ast.Constant)
                yield holder, "" if is_content else "passed" if is_fixed else use
            elif use_by_call(program, holder) == "alter":
                yield holder, "alter"

    def _called_by(self, call: ast.AST) -> list[Function]:
        found: list[ast.AST] = []
        for one in self.program.definitions.get(last_name(call), []):
            is_class = isinstance(one, ast.ClassDef)
            found += (
                [f for f in one.body if getattr(f, "name", "") == "__init__"] if is_class else [one]
            )
        return [one for one in found if isinstance(one, FUNCTIONS)]

    def _onward(self, node: ast.AST, shape: int) -> Iterator[Place]:
        """The places that the value reaches in one step."""
        holder = self.program.parent.get(node)
        if isinstance(holder, ast.keyword):
            yield from self._into_call(self.program.parent[holder], node, shape, holder.arg)
        elif isinstance(holder, ast.Call) and node is not holder.func:
            yield from self._into_call(holder, node, shape, None)
        elif isinstance(holder, ast.Attribute):
            yield from self._through_member(holder, shape)
        elif isinstance(holder, ast.BinOp):
            is_joined = isinstance(holder.op, ast.Div) or self._begins_with_slash(holder.right)
            leads = max(shape, FOLDER if is_joined else STEM) if shape != FOLDER else FOLDER
            yield holder, leads if node is holder.left else PART
        elif isinstance(holder, ast.JoinedStr):
            first, *rest = holder.values
            leads = FOLDER if rest and self._begins_with_slash(rest[0]) else STEM if rest else WHOLE
            yield holder, max(shape, leads) if node is first else PART
        elif isinstance(holder, ast.Return):
            function = self.program.function_around(holder)
            yield from ((call, shape) for call in self.program.calls(getattr(function, "name", "")))
        elif isinstance(holder, ast.IfExp):
            yield from [(holder, shape)] if node is not holder.test else []
        elif isinstance(holder, ast.Subscript):
            yield from [(holder, shape)] if node is holder.value else []
        elif isinstance(holder, (ast.BoolOp, ast.FormattedValue, ast.List, ast.Tuple, ast.Starred)):
            yield holder, shape
        elif isinstance(holder, (ast.ListComp, ast.GeneratorExp, ast.SetComp)):
            yield holder, shape
        elif holder is not None:
            yield from ((read, shape) for read in self._bound_by(holder, node))

    def _begins_with_slash(self, node: ast.expr) -> bool:
        return self.program.text(node)[:1] in ("/", "\\")

    def _bound_by(self, holder: ast.AST, node: ast.AST) -> Iterator[ast.AST]:
        if node is not getattr(holder, "value", None) and node is not getattr(holder, "iter", None):
            return
        scope: ast.AST | None = self.program.function_around(holder)
        if isinstance(holder, ast.comprehension):
            scope = self.program.parent[holder]
        elif isinstance(holder, ast.For):
            scope = holder
        for target in getattr(holder, "targets", [getattr(holder, "target", None)]):
            for one in getattr(target, "elts", [target]):
                if isinstance(one, ast.Name):
                    yield from self.variable(one.id, scope)
                elif isinstance(one, ast.Attribute):
                    yield from self._members[one.attr]

    def _through_member(self, member: ast.Attribute, shape: int) -> Iterator[Place]:
        call = self.program.parent[member]
        result = call if isinstance(call, ast.Call) and call.func is member else member
        if KEEPS.fullmatch(member.attr):
            yield result, shape
        elif member.attr in SHORTENS:
            yield result, max(shape, STEM)
        elif member.attr == "joinpath":
            yield result, max(shape, FOLDER)

    def _into_call(
        self, call: ast.AST, node: ast.AST, shape: int, named: str | None
    ) -> Iterator[Place]:
        if not isinstance(call, ast.Call):
            return
        name = last_name(call)
        position = next((at for at, one in enumerate(call.args) if one is node), None)
        for function in self._called_by(call):
            names = [one.arg for one in parameters(function) if one.arg not in ("self", "cls")]
            taker = named if position is None else "".join(names[position : position + 1])
            yield from ((read, shape) for read in self.variable(taker or "", function))
        is_join = self.program.full_name(call) == "os.path.join" or name.endswith("Path")
        if is_join and len(call.args) > 1:
            yield call, max(shape, FOLDER) if position == 0 else PART
        elif name in ("format", "join", "joinpath", "basename", "with_name", "replace"):
            yield call, PART
        elif name in SHORTENS:
            yield call, max(shape, STEM)
        elif KEEPS.fullmatch(name) and position is not None:
            yield call, shape
        elif name in ("append", "extend") and isinstance(call.func, ast.Attribute):
            scope = self.program.function_around(call)
            yield from ((read, shape) for read in self.variable(last_name(call.func.value), scope))
