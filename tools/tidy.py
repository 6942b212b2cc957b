"""Runs clang-tidy on one file, unless it has passed before with the very same inputs."""

import hashlib
import json
import os
import re
import shlex
import subprocess
from functools import cache
from pathlib import Path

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


@cache
def compile_commands(build: str) -> dict[Path, str]:
    entries = json.loads((ROOT / build / "compile_commands.json").read_text())
    return {
        source: entry["command"] for entry in entries for source in sources_in(Path(entry["file"]))
    }


def build_flags(build: str, source: Path) -> list[str]:
    words = shlex.split(compile_commands(build)[ROOT / source])
    return words[1 : words.index("-o")]


def flags_of(source: Path, for_windows: bool) -> list[str]:
    if for_windows:
        mingw = output_of("x86_64-w64-mingw32-g++-posix", "-print-file-name=include/c++")
        headers = [f"-isystem{mingw}{folder}" for folder in ("", "/x86_64-w64-mingw32")]
        return [*build_flags("build/windows", source), "--target=x86_64-w64-mingw32", *headers]
    if ROOT / source in compile_commands("build/linux"):
        return build_flags("build/linux", source)
    # Built apart from the main tree: benchmarks, fuzzers and the embedding examples.
    return ["-std=c++20", *(f"-I{folder}" for folder in [ROOT, *sorted(ROOT.glob("*/include"))])]


@cache
def digest_of(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def inputs_digest(source: Path, flags: list[str]) -> str:
    """Of all that decides the verdict: the tool, its settings, the flags and every file read."""
    rule = subprocess.run([CLANG, *flags, "-w", "-M", source], capture_output=True, text=True)
    read = [Path(name) for name in shlex.split(rule.stdout.replace("\\\n", " "))[1:]]
    settings = [folder / ".clang-tidy" for folder in source.resolve().parents]
    files = [source, *read, *filter(Path.exists, settings)]
    inputs = [output_of(CLANG, "-dumpversion"), *flags, *(f"{f} {digest_of(f)}" for f in files)]
    return hashlib.sha256("\n".join(inputs).replace(str(ROOT), "").encode()).hexdigest()


def findings(source: Path, flags: list[str]) -> str:
    """What clang-tidy objects to; empty if the file passes."""
    record = PASSES / inputs_digest(source, flags)
    if record.exists():
        return ""
    command = [CLANG_TIDY, "--quiet", str(source), "--", *flags]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode != 0:
        return f"clang-tidy failed on {source}:\n{result.stdout}"
    PASSES.mkdir(parents=True, exist_ok=True)
    record.touch()
    return ""
