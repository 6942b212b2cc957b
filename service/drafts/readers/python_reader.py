"""Prints what a Python script declares, as the JSON that declaration.cpp reads.

Its arguments are the Python that will run the script, the script, and the name of a function in it
if that is what is to be served.
"""

from __future__ import annotations

import ast
import dataclasses
import json
import math
import os
import sys
import warnings
from typing import Any

from script_options import ArgparseReader, ClickReader, Command, SignatureReader
from script_source import FUNCTIONS, Program, keyword, last_name, package_folders
from script_uses import use_by_call


def commands_of(program: Program) -> list[Command]:
    uses_click = any(
        "click." in program.full_name(one) for one in program.calls("command", "group")
    )
    return (
        SignatureReader(program).typer_commands()
        or (ClickReader(program).commands() if uses_click else [])
        or ArgparseReader(program).commands()
    )


def function_of(program: Program, name: str) -> Command:
    functions = {one.name: one for one in program.script.tree.body if isinstance(one, FUNCTIONS)}
    if name not in functions:
        sys.exit(f"it defines no function {name}; it has {', '.join(functions) or 'none'}")
    return SignatureReader(program).function(functions[name])


def reads_stdin(program: Program) -> bool:
    for node in program.nodes:
        name = program.full_name(node) if isinstance(node, (ast.Attribute, ast.Name)) else ""
        holder = program.parent.get(node)
        if name in ("sys.stdin", "fileinput.input") and last_name(holder) != "isatty":
            return True
        if isinstance(node, ast.Call):
            source = program.value(node.args[0]) if node.args else None
            if program.full_name(node) == "input" or source == "stdin":
                return True
            if program.full_name(node) == "open" and source in (0, "/dev/stdin"):
                return True
    return False


def fixed_files(program: Program, *uses: str) -> dict[str, ast.Call]:
    """The relative paths that the script's own text names, and uses in one of these ways."""
    found = {}
    for call in program.nodes:
        if isinstance(call, ast.Call) and program.in_script(call):
            owner = program.origin(getattr(call.func, "value", None))
            on_path = last_name(owner) == "Path"
            path = program.value(owner if on_path else keyword(call, "file", 0))
            is_content = not on_path and last_name(call) in ("write_text", "write_bytes")
            if isinstance(path, str) and not os.path.isabs(path) and not is_content:
                if use_by_call(program, call, on_path) in uses:
                    found[path] = call
    return found


def plain(value: Any) -> Any:
    """`value` with null in place of whatever JSON cannot hold."""
    if dataclasses.is_dataclass(value):
        value = vars(value)
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, (list, set)):
        return [plain(item) for item in (sorted(value) if isinstance(value, set) else value)]
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    is_number = isinstance(value, (int, float)) and abs(value) < 2**63 and math.isfinite(value)
    return value if is_number else None


def main() -> None:
    warnings.simplefilter("ignore")
    python, script, *function = sys.argv[1:]
    try:
        program = Program(script, package_folders(python))
    except SyntaxError as error:
        sys.exit(f"line {error.lineno}: {error.msg}, for Python {sys.version.split()[0]}")
    except (OSError, ValueError, RecursionError) as error:
        sys.exit(str(error))
    commands = [function_of(program, function[0])] if function else commands_of(program)
    reads_argv = any(program.full_name(node) == "sys.argv" for node in program.nodes)
    written = fixed_files(program, "write")
    declaration = {
        "description": ast.get_docstring(program.script.tree) or "",
        "commands": commands,
        "reads_stdin": reads_stdin(program),
        "has_unread_arguments": bool(program.calls("OptionParser")) or reads_argv and not commands,
        "expands_at_files": any(
            keyword(call, "fromfile_prefix_chars") for call in program.calls("ArgumentParser")
        ),
        "uses_working_folder": bool(fixed_files(program, "read", "folder", "alter")),
        "files_written": {name: program.is_always_reached(call) for name, call in written.items()},
    }
    print(json.dumps(plain(declaration)))


if __name__ == "__main__":
    main()
