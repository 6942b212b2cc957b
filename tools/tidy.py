"""Runs clang-tidy on files as the build joins them, unless the very same inputs have passed."""

import hashlib
import json
import os
import re
import shlex
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent

# Debian's default, 14, runs every check over the system's headers too, which triples the time.
CLANG_TIDY, CLANG = "clang-tidy-22", "clang++-22"

# An empty file for each pass. Outside the checkout, so that a fresh clone finds them.
PASSES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "tidepool/clang-tidy")


@cache
def output_of(*command: str) -> str:
    return subprocess.check_output(command, text=True).strip()


def sources_in(file: Path) -> list[Path]:
    """The file itself, or those that a unity build has joined in it."""
    if file.parent.name != "Unity":
        return [file]
    return [Path(name) for name in re.findall(r'#include "(.*)"', file.read_text())]


class Unit(NamedTuple):
    """Sources that are compiled as one."""

    sources: tuple[Path, ...]
    flags: tuple[str, ...]


@cache
def units_of_build(build: str) -> dict[Path, Unit]:
    units = {}
    for entry in json.loads((ROOT / build / "compile_commands.json").read_text()):
        if entry["file"].endswith(".rc"):
            continue
        words = shlex.split(entry["command"])
        unit = Unit(tuple(sources_in(Path(entry["file"]))), tuple(words[1 : words.index("-o")]))
        units.update(dict.fromkeys(unit.sources, unit))
    return units


def unit_of(source: Path, for_windows: bool) -> Unit:
    if for_windows:
        mingw = output_of("x86_64-w64-mingw32-g++-posix", "-print-file-name=include/c++")
        headers = [f"-isystem{mingw}{folder}" for folder in ("", "/x86_64-w64-mingw32")]
        sources, flags = units_of_build("build/windows")[ROOT / source]
        return Unit(sources, (*flags, "--target=x86_64-w64-mingw32", *headers))
    if unit := units_of_build("build/linux").get(ROOT / source):
        return unit
    # Built apart from the main tree: benchmarks, fuzzers and the embedding examples.
    folders = [ROOT, *sorted(ROOT.glob("*/include"))]
    return Unit((ROOT / source,), ("-std=c++20", *(f"-I{folder}" for folder in folders)))


@cache
def digest_of(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def inputs_digest(joined: Path, flags: list[str], settings: str) -> str:
    """Of all that decides the verdict: the tool, its settings, the flags and every file read."""
    rule = subprocess.run([CLANG, *flags, "-w", "-M", joined], capture_output=True, text=True)
    headers = [Path(name) for name in shlex.split(rule.stdout.replace("\\\n", " "))[2:]]
    inputs = [output_of(CLANG, "-dumpversion"), settings, *flags, digest_of(joined)]
    inputs += [f"{header} {digest_of(header)}" for header in headers]
    return hashlib.sha256("\n".join(inputs).replace(str(ROOT), "").encode()).hexdigest()


def findings(unit: Unit) -> str:
    """What clang-tidy objects to; empty if the unit passes.

    Its sources are pasted together, since several checks pass over whatever is included.
    """
    lines = [
        (f"{source}:{number}", line)
        for source in unit.sources
        for number, line in enumerate(source.read_text().splitlines(), 1)
    ]
    first = unit.sources[0]
    flags = [*unit.flags, f"-iquote{first.parent}"]
    dump = [CLANG_TIDY, "--dump-config", str(first), "--"]
    settings = subprocess.check_output(dump, text=True)
    with tempfile.TemporaryDirectory() as folder:
        joined = Path(folder, "joined.cpp")
        joined.write_text("".join(f"{line}\n" for _, line in lines))
        record = PASSES / inputs_digest(joined, flags, settings)
        if record.exists():
            return ""
        result = check(joined, flags, settings)
    if result.returncode != 0:
        place = re.escape(str(joined)) + r":(\d+)"
        text = re.sub(place, lambda found: lines[int(found[1]) - 1][0], result.stdout)
        return f"clang-tidy failed in {first.parent}:\n{text}"
    PASSES.mkdir(parents=True, exist_ok=True)
    record.touch()
    return ""


def check(file: Path, flags: list[str], settings: str) -> subprocess.CompletedProcess[str]:
    command = [CLANG_TIDY, "--quiet", f"--config={settings}", str(file), "--", *flags]
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
