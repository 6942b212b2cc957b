"""The options that a program declares through argparse, optparse, click, typer or a signature."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass, field
from typing import Any, Iterable, Iterator

from script_source import FUNCTIONS, UNKNOWN, Function, Program, keyword, last_name, parameters
from script_uses import Tracer

KINDS = {
    "integer": ("int", "INT", "IntRange"),
    "number": ("float", "FLOAT", "FloatRange", "Decimal"),
    "date": ("date", "datetime", "DateTime", "fromisoformat", "to_datetime", "Timestamp"),
    "flag": ("bool", "BOOL"),
    "path": ("Path", "PurePath", "PathLike", "File", "FileType", "open", "abspath", "realpath"),
}
KINDS_BY_DEFAULT = {bool: "flag", int: "integer", float: "number"}
SEQUENCES = ("list", "List", "Sequence", "Iterable", "set", "Set", "tuple", "Tuple")


@dataclass
class Option:
    """The fields are those of `Option` in declaration.h."""

    name: str
    spelling: str = ""
    kind: str = "text"
    count: str = "one"
    required: bool = False
    exclusive: bool = False
    default: Any = None
    choices: list[Any] = field(default_factory=list)
    min: Any = None
    max: Any = None
    help: str = ""
    metavar: str = ""
    uses: set[str] = field(default_factory=set)
    extension: str = ""


@dataclass
class Command:
    name: str = ""  # Empty for the program itself.
    description: str = ""
    options: list[Option] = field(default_factory=list)


def longest(spellings: Iterable[str]) -> str:
    spellings = list(spellings)
    return next((one for one in spellings if one.startswith("--")), max(spellings, key=len))


class OptionReader:
    """What the libraries have in common: types, choices, defaults and uses."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.tracer = Tracer(program)

    def setting(self, call: ast.Call, name: str) -> Any:
        return self.program.value(keyword(call, name))

    def add_uses(self, option: Option, reads: Iterable[ast.AST]) -> None:
        uses, extension = self.tracer.uses(reads)
        option.uses |= uses
        option.extension = option.extension or extension

    def set_default(self, option: Option, node: ast.expr | None) -> None:
        name = self.program.full_name(node)
        option.default = "-" if name.startswith("sys.std") else self.program.value(node)
        if option.default is UNKNOWN:
            option.default = None
            words = {last_name(one) for one in ast.walk(node)} if node else set()
            if words & {"Path", "path", "getcwd", "curdir", "__file__", "gettempdir"}:
                option.uses.add("path")

    def set_choices(self, option: Option, node: ast.expr | None) -> None:
        node = self.program.origin(node)
        if isinstance(node, ast.Call) and last_name(node) == "range" and len(node.args) < 3:
            bounds = [0, *map(self.program.value, node.args)][-2:]
            if all(isinstance(bound, int) for bound in bounds):
                option.min, option.max = bounds[0], bounds[1] - 1
        elif isinstance(choices := self.program.value(node), list):
            option.choices = choices

    def set_type(self, option: Option, node: ast.expr | None) -> None:
        """From a converter, one of click's types, or an annotation."""
        node = self.program.origin(node)
        name = last_name(node) or self.program.text(node)
        option.kind = next((kind for kind, names in KINDS.items() if name in names), option.kind)
        if name.startswith("File") and name not in KINDS["path"]:  # Such as typer.FileTextWrite.
            option.kind = "path"
            option.uses.add("write" if name.endswith("Write") else "read")
        elif name == "open":
            option.uses.add("read")
        elif name in ("eval", "exec"):
            option.uses.add("code")
        elif isinstance(node, ast.Lambda):
            self._set_converter(option, node)
        elif isinstance(node, ast.Call):
            self.set_limits(option, node)
        for definition in self.program.definitions.get(name, [])[:1]:
            if isinstance(definition, FUNCTIONS):
                self._set_converter(option, definition)
            elif any(last_name(base).endswith("Enum") for base in definition.bases):
                members = [one.value for one in definition.body if isinstance(one, ast.Assign)]
                values = [self.program.value(one) for one in members]
                option.choices = [] if UNKNOWN in values else values

    def set_limits(self, option: Option, call: ast.Call) -> None:
        name = last_name(call)
        ranged = name.endswith("Range")
        option.min = self.program.value(keyword(call, "min", 0 if ranged else None))
        option.max = self.program.value(keyword(call, "max", 1 if ranged else None))
        if name == "Choice":
            self.set_choices(option, keyword(call, "choices", 0))
        elif name in ("File", "FileType"):
            mode = self.program.text(keyword(call, "mode", 0))
            option.uses.add("write" if set(mode) & set("wxa") else "read")
        elif name == "DateTime" and call.args + [one.value for one in call.keywords]:
            formats = self.program.value(keyword(call, "formats", 0))
            option.kind = "date" if isinstance(formats, list) and "%Y-%m-%d" in formats else "text"
        is_folder = self.setting(call, "file_okay") is False
        if is_folder:
            option.uses.add("folder")
        if self.setting(call, "writable") is True:
            option.uses.add("fill" if is_folder else "write")
        elif self.setting(call, "exists") is True:
            option.uses.add("read" if self.setting(call, "dir_okay") is False else "exists")

    def _set_converter(self, option: Option, function: Function | ast.Lambda) -> None:
        names = [one.arg for one in parameters(function)]
        reads = self.tracer.variable(names[0], function) if names else []
        self.add_uses(option, reads)
        for call in map(self.program.parent.get, reads):
            if isinstance(call, ast.Call):
                is_iso = self.program.value(keyword(call, "format", 1)) == "%Y-%m-%d"
                name = "date" if last_name(call) == "strptime" and is_iso else last_name(call)
                kinds = (kind for kind in ("integer", "number", "date") if name in KINDS[kind])
                option.kind = next(kinds, option.kind)

    def set_count(self, option: Option, nargs: Any) -> None:
        if nargs in ("*", "+", -1):
            option.count = "several"
        elif isinstance(nargs, int) and nargs > 1:
            option.count = "fixed"
        elif nargs not in (None, 0, 1, "?"):  # The rest of the command line, or an unknown count.
            option.kind = "other"


class ArgparseReader(OptionReader):
    """For optparse too, whose calls are much the same."""

    def commands(self) -> list[Command]:
        calls = self.program.calls("add_argument", "add_option")
        calls = [call for call in calls if isinstance(call.func, ast.Attribute)]
        if not calls and not self.program.calls("add_parser"):
            return []
        makers = self.program.calls("ArgumentParser", "OptionParser")
        descriptions = (self.program.text(keyword(call, "description")) for call in makers)
        commands = {"": Command(description=next(filter(None, descriptions), ""))}
        for call in self.program.calls("add_parser"):
            if name := self._command_made_by(call):
                about = keyword(call, "description") or keyword(call, "help")
                commands[name] = Command(name, self.program.text(about))
        for call in calls:
            chain = list(self._makers_of(call))
            option = self._option(call)
            if option is None:
                continue
            option.exclusive |= any(
                last_name(one) == "add_mutually_exclusive_group" for one in chain
            )
            for name in self._commands_of(chain):
                commands.setdefault(name, Command(name)).options.append(option)
        return list(commands.values())

    def _makers_of(self, call: ast.Call) -> Iterator[ast.Call]:
        """The calls that made its group, that group's parser, and so on."""
        for _ in range(8):
            if not isinstance(call.func, ast.Attribute):
                return
            owner = call.func.value
            maker = owner if isinstance(owner, ast.Call) else self.program.latest(owner)
            if not isinstance(maker, ast.Call):
                return
            yield maker
            call = maker

    def _command_made_by(self, call: ast.Call) -> str:
        makers = [one for one in [call, *self._makers_of(call)] if last_name(one) == "add_parser"]
        return " ".join(self.program.text(keyword(one, "name", 0)) or "?" for one in makers[::-1])

    def _commands_of(self, chain: list[ast.Call]) -> list[str]:
        inheritors = [
            self._command_made_by(call)
            for call in self.program.calls("add_parser")
            for parent in getattr(keyword(call, "parents"), "elts", [])
            if self.program.latest(parent) in chain
        ]
        return inheritors or [self._command_made_by(chain[0]) if chain else ""]

    def _option(self, call: ast.Call) -> Option | None:
        program = self.program
        spellings = [program.value(one) for one in call.args] or [self.setting(call, "dest")]
        if not all(isinstance(one, str) and one.strip("-") for one in spellings):
            return Option("", kind="other", spelling="-" if len(spellings) > 1 else "")
        spelling = longest(spellings)
        option = Option(spelling.lstrip("-"), spelling if spelling.startswith("-") else "")
        action = self.setting(call, "action")
        if action in ("help", "version") or option.name in ("help", "version") and action:
            return None
        if option.spelling and "SUPPRESS" in last_name(keyword(call, "help")):
            return None
        nargs = self.setting(call, "nargs")
        option.required = (
            self.setting(call, "required") is True if option.spelling else nargs not in ("?", "*")
        )
        option.metavar = program.text(keyword(call, "metavar"))
        self.set_type(option, keyword(call, "type"))
        self.set_choices(option, keyword(call, "choices"))
        self.set_default(option, keyword(call, "default"))
        self.set_count(option, nargs)
        # param.cpp masks a secret's default, which it can find only if that is a single value.
        shown = str(option.default) if isinstance(option.default, (str, int, float)) else "..."
        about = program.text(keyword(call, "help")).replace("%%", "%")
        option.help = re.sub(r"%\(default\)\w|%default", lambda _: shown, about)
        dest = program.text(keyword(call, "dest")) or option.name.replace("-", "_")
        self.add_uses(option, self.tracer.member(dest))
        if option.kind == "flag":  # With type=bool, any text is true.
            option.spelling += "=true"
            option.kind = "flag" if option.spelling.startswith("--") else "other"
        if last_name(keyword(call, "action")) == "BooleanOptionalAction":
            option.kind = "flag"
            if option.default is True:
                option.name, option.spelling = "no-" + option.name, "--no-" + option.name
        elif nargs == 0 or re.search("true|false|const|count", str(action)):
            option.kind = "flag"
        elif action == "callback":
            option.kind = option.kind if keyword(call, "type") else "flag"
        elif action in ("append", "extend") and option.count == "one":
            option.count = "repeated"
        if option.kind == "flag":
            option.default = None
        if option.spelling and not program.is_always_reached(call):
            option.exclusive = True  # It may not exist, so no run sends it unasked.
        return option


class ClickReader(OptionReader):
    def commands(self) -> list[Command]:
        found = []
        for function in self.program.nodes:
            if isinstance(function, FUNCTIONS):
                found += self._command(function)
        if len(found) == 1:
            found[0].name = ""
        return found

    def _command(self, function: Function) -> list[Command]:
        program = self.program
        decorators = [program.origin(one) for one in function.decorator_list]
        marks = [one for one in decorators if last_name(one) in ("command", "group")]
        if not marks:
            return []
        command = Command(function.name.replace("_", "-"), ast.get_docstring(function) or "")
        if isinstance(marks[0], ast.Call):
            command.name = program.text(keyword(marks[0], "name", 0)) or command.name
            command.description = program.text(keyword(marks[0], "help")) or command.description
        if program.full_name(marks[0]).endswith("click.group"):
            command.name = ""
        for call in decorators:
            if isinstance(call, ast.Call) and last_name(call) in ("option", "argument"):
                command.options += self._option(call, function)
        return [command]

    def _option(self, call: ast.Call, function: Function) -> list[Option]:
        program = self.program
        words = [program.text(one) for one in call.args]
        if not words or not all(words):
            return [Option("", kind="other", spelling="-" if last_name(call) == "option" else "")]
        if self.setting(call, "hidden") is True:
            return []
        if self.setting(call, "is_eager") is True and self.setting(call, "expose_value") is False:
            return []  # Such as --version.
        spelling = longest([one for one in words if one.startswith("-")] or [""])
        on, _, off = (one.strip() for one in spelling.partition("/"))
        option = Option(on.lstrip("-") or words[0], on, help=program.text(keyword(call, "help")))
        option.metavar = program.text(keyword(call, "metavar"))
        self.set_default(option, keyword(call, "default"))
        option.kind = {int: "integer", float: "number"}.get(type(option.default), "text")
        self.set_type(option, keyword(call, "type"))
        nargs = len(getattr(keyword(call, "type"), "elts", [])) or self.setting(call, "nargs")
        self.set_count(option, nargs)
        has_default = keyword(call, "default") is not None
        is_needed = keyword(call, "prompt") is not None if on else nargs != -1
        required = self.setting(call, "required")
        option.required = not has_default and (is_needed if required is None else required is True)
        if self.setting(call, "multiple") is True:
            option.count = "repeated"
        if self.setting(call, "hide_input") is True:
            option.kind = "secret"
        if off or any(keyword(call, one) for one in ("is_flag", "count", "flag_value")):
            if off and option.default is True:
                option.name, option.spelling = off.lstrip("-"), off
            option.kind, option.default, option.required = "flag", None, False
        elif option.kind == "flag":
            option.kind = "boolean"
        plain = [one for one in words if not one.startswith("-")]
        variable = (plain[0] if plain else option.name).replace("-", "_").lower()
        self.add_uses(
            option, self.tracer.variable(variable, function) or self.tracer.member(variable)
        )
        return [option]


class SignatureReader(OptionReader):
    """A plain function's arguments, and typer's, which add settings to them."""

    def function(self, function: Function) -> Command:
        about = ast.get_docstring(function) or ""
        return Command("", about, [option for option, _ in self._arguments(function)])

    def typer_commands(self) -> list[Command]:
        program = self.program
        runs = [one for one in program.calls("run") if program.full_name(one) == "typer.run"]
        names = {last_name(call.args[0]) for call in runs if call.args}
        found = []
        for function in program.nodes:
            if not isinstance(function, FUNCTIONS):
                continue
            marks = [one for one in function.decorator_list if self._is_typers(one)]
            if marks or function.name in names:
                command = Command(
                    function.name.replace("_", "-"), ast.get_docstring(function) or ""
                )
                for mark in (one for one in marks if isinstance(one, ast.Call)):
                    command.name = program.text(keyword(mark, "name", 0)) or command.name
                    if last_name(mark) == "callback":  # It has the program's own options.
                        command.name = ""
                    command.description = program.text(keyword(mark, "help")) or command.description
                command.options = [self._for_typer(*one) for one in self._arguments(function)]
                found.append(command)
        if len(found) == 1:
            found[0].name = ""
        return found

    def _is_typers(self, decorator: ast.expr) -> bool:
        if not isinstance(decorator, ast.Call) or not isinstance(decorator.func, ast.Attribute):
            return False
        maker = last_name(self.program.origin(decorator.func.value))
        return maker == "Typer" and last_name(decorator) in ("command", "callback")

    def _arguments(self, function: Function) -> Iterator[tuple[Option, ast.Call | None]]:
        signature, about = function.args, ast.get_docstring(function) or ""
        missing = len(signature.posonlyargs) + len(signature.args) - len(signature.defaults)
        defaults = [*[None] * missing, *signature.defaults, *signature.kw_defaults]
        for argument, default in zip(parameters(function), defaults):
            if last_name(argument.annotation) == "Context":
                continue
            option = Option(argument.arg, required=default is None)
            parts = [default, *ast.walk(argument)]
            calls = [one for one in parts if isinstance(one, ast.Call)]
            settings = next(
                (one for one in calls if last_name(one) in ("Option", "Argument")), None
            )
            if settings is not None and settings is default:
                default = keyword(settings, "default", 0)
                option.required = default is None or self.program.value(default) is ...
            self.set_default(option, None if option.required else default)
            if not argument.annotation:
                option.kind = KINDS_BY_DEFAULT.get(type(option.default), "text")
            self._set_annotation(option, argument.annotation)
            line = rf"^\s*(?::param (?:\w+ )?)?{argument.arg}(?: \(.*\))?(?::| --) +(.+)$"
            option.help = match[1] if (match := re.search(line, about, re.MULTILINE)) else ""
            self.add_uses(option, self.tracer.variable(argument.arg, function))
            yield option, settings

    def _set_annotation(self, option: Option, node: ast.expr | None) -> None:
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            try:
                node = ast.parse(node.value, mode="eval").body
            except (SyntaxError, ValueError):  # It describes the argument, and names no type.
                option.kind = KINDS_BY_DEFAULT.get(type(option.default), "text")
                return
        name, inner = last_name(node), getattr(node, "slice", None)
        inner = getattr(inner, "value") if type(inner).__name__ == "Index" else inner  # Python 3.8
        parts: list[Any] = getattr(inner, "elts", [inner])
        if isinstance(node, ast.BinOp):
            name, parts = "Union", [node.left, node.right]
        if name == "Literal":
            values = [self.program.value(one) for one in parts]
            option.choices = [] if UNKNOWN in values else values
            option.kind = "integer" if all(type(one) is int for one in values) else "text"
        elif name in ("Optional", "Union", "Annotated"):
            kept = [one for one in parts if getattr(one, "value", one) is not None]
            self._set_annotation(option, kept[0] if kept else None)
            if name == "Union" and "Path" in map(last_name, kept):
                option.kind = "path"
        elif name in SEQUENCES:
            option.count = "several"
            self._set_annotation(option, parts[0])
        elif name in ("dict", "Dict", "Mapping", "DataFrame", "ndarray", "Callable"):
            option.kind = "other"
        else:
            self.set_type(option, node)

    def _for_typer(self, option: Option, settings: ast.Call | None) -> Option:
        spelling = "--" + option.name.replace("_", "-").lower()
        is_argument = last_name(settings) == "Argument" if settings else option.required
        if settings:
            texts = [self.program.text(one) for one in settings.args]
            spelling = longest([one for one in texts if re.match(r"--?\w", one)] or [spelling])
            option.help = self.program.text(keyword(settings, "help")) or option.help
            self.set_limits(option, settings)
            if self.setting(settings, "hide_input") is True:
                option.kind = "secret"
            if self.setting(settings, "count") is True:
                option.kind = "flag"
        if is_argument:
            option.kind = "boolean" if option.kind == "flag" else option.kind
            return option
        option.spelling, _, off = (one.strip() for one in spelling.partition("/"))
        if option.kind == "flag":
            if option.default is True:
                option.spelling = off or "--no-" + option.spelling.lstrip("-")
            option.default, option.required = None, False
        option.name = option.spelling.lstrip("-")
        option.count = "repeated" if option.count == "several" else option.count
        return option
