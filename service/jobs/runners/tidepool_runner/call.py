"""Turns a run's params and input into a function's arguments, and its result into the output."""

import inspect
import json
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

decode_json = json.JSONDecoder().raw_decode
encode_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


class BadCall(Exception):
    """A fault that its message explains, with no traceback."""


def encode_result(result: object) -> "tuple[bytes, bytes]":
    """Its kind, as the protocol names it, and its bytes."""
    if isinstance(result, (bytes, bytearray)):
        return b"bytes", bytes(result)
    try:
        if isinstance(result, str):
            return b"text", result.encode("utf-8", "surrogateescape")
        return b"json", encode_json(result).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise BadCall(f"the function's result cannot be sent as text or JSON: {error}") from None


def mentions(argument: "inspect.Parameter | None", kind: str) -> bool:
    """By the annotation's text, since it may be a string or a union."""
    return argument is not None and kind in str(argument.annotation)


def converter(kind: str, argument: "inspect.Parameter | None") -> "Callable[[Any], object] | None":
    """For a type of param whose JSON value is not yet its Python value."""
    if kind == "date":
        from datetime import date

        return date.fromisoformat
    if kind == "file" and mentions(argument, "Path"):
        from pathlib import Path

        return Path
    return float if kind == "number" else None


class Call:
    """Checks once that the job's params fit the function, and then calls it for each run."""

    def __init__(self, module: "Any", name: str, params: str) -> None:
        self.function: "Any" = getattr(module, name, None)
        if not callable(self.function):
            file = os.path.basename(getattr(module, "__file__", None) or module.__name__)
            raise BadCall(f"{file} has no function {name}")
        everything = inspect.signature(self.function).parameters.values()
        takes_any = any(one.kind is one.VAR_KEYWORD for one in everything)
        by_name = {
            one.name.lower(): one
            for one in everything
            if one.kind in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY)
        }
        self.body = by_name.pop("body", None)
        self.body_is_bytes = mentions(self.body, "bytes")
        self.keywords: "dict[str, tuple[str, Callable[[Any], object] | None]]" = {}
        self.absent: "dict[str, object]" = {}  # For arguments with no default.
        for param, _, kind in (one.partition(":") for one in params.split(",") if one):
            keyword = param.replace("-", "_")
            argument = by_name.get(keyword)
            if self.body and param == "body":
                raise BadCall(f"the argument body of {name}() is the input, not a param")
            if argument is None and not takes_any:
                raise BadCall(f"{name}() has no argument for the param {param}")
            self.keywords[param] = argument.name if argument else keyword, converter(kind, argument)
            if argument and argument.default is argument.empty:
                self.absent[argument.name] = None
        for one in everything:
            is_needed = one.default is one.empty and one.kind < one.VAR_KEYWORD
            if is_needed and one.kind is not one.VAR_POSITIONAL:
                if one is not self.body and one.name not in self.absent:
                    raise BadCall(f"no param supplies the argument {one.name} of {name}()")
        self.loop: "Any" = None

    def __call__(self, params: bytes, body: bytes) -> object:
        arguments = self.absent.copy()
        if params:
            for param, value in decode_json(params.decode())[0].items():
                if value is not None:
                    keyword, convert = self.keywords[param]
                    if convert:
                        value = [*map(convert, value)] if type(value) is list else convert(value)
                    arguments[keyword] = value
        if self.body:
            try:
                arguments[self.body.name] = body if self.body_is_bytes else body.decode()
            except UnicodeDecodeError as error:
                why = f"the input is not UTF-8 at byte {error.start}"
                raise BadCall(f"{why}; annotate body as bytes to take any input") from None
        result = self.function(**arguments)
        return self.wait_for(result) if hasattr(result, "__await__") else result

    def wait_for(self, awaitable: "Any") -> object:
        """On one loop for all runs, so that a client made in one run still works in the next."""
        import asyncio

        if self.loop is None:
            self.loop = asyncio.new_event_loop()
            asyncio.set_event_loop(self.loop)
        task = asyncio.ensure_future(awaitable, loop=self.loop)
        try:
            self.loop.run_until_complete(asyncio.wait([task]))
        except KeyboardInterrupt:
            task.cancel()  # So that its finally blocks run.
            self.loop.run_until_complete(asyncio.wait([task]))
            raise
        return task.result()
