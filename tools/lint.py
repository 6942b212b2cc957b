"""Run the formatters, linters and include rules over the given files, or over the whole project."""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# What each folder may include besides the C++ standard library, as patterns.
CORE = r"core/.*|fmt/.*|tidepool/(pool|pool_options|worker_local)\.h"
NET_OPTIONS = r"net/(options|cidr)\.h|tidepool/(app_settings|pool_options)\.h|core/(format|log|text)\.h"
SYSTEM = r"((sys|linux|netinet)/)?\w+\.h"
MAY_INCLUDE = {
    "core": CORE,
    "net": CORE + r"|net/.*|tidepool/(handler|app_settings)\.h|asio/.*|llhttp\.h",
    "config": NET_OPTIONS + r"|config/.*|nlohmann/.*",
    "service": r"(core|net|config|service|tidepool|asio|fmt|spdlog|nlohmann|CLI)/.*",
}
STANDARD_HEADER = r"[a-z_]+"


def include_faults(file: Path) -> list[str]:
    allowed = MAY_INCLUDE.get(file.parts[0])
    if allowed is None:
        return []
    platform_file = re.search(r"_(win32|posix)$", file.stem)
    if platform_file and (file.parts[0] != "core" or file.parts[1] == "os"):
        allowed += "|" + SYSTEM
    if "include" in file.parts:
        allowed = r"tidepool/.*"
    return [
        f"{file}: may not include {header}"
        for header in re.findall(r'^#include [<"](.*)[>"]', file.read_text(), re.MULTILINE)
        if not re.fullmatch(f"{STANDARD_HEADER}|{allowed}", header)
    ]


def compiled_files(build: str) -> set[Path]:
    commands = json.loads(Path(build, "compile_commands.json").read_text())
    return {Path(command["file"]) for command in commands}


def tidy_commands(sources: list[Path]) -> list[list[str]]:
    native = compiled_files("build/linux")
    mingw = subprocess.check_output(
        ["x86_64-w64-mingw32-g++-posix", "-print-file-name=include/c++"], text=True
    ).strip()
    commands = []
    for source in sources:
        command = ["clang-tidy", "--quiet", str(source)]
        if "_win32" in source.stem:
            command += ["-p", "build/windows", "--extra-arg=--target=x86_64-w64-mingw32"]
            command += [f"--extra-arg=-isystem{mingw}{sub}" for sub in ("", "/x86_64-w64-mingw32")]
        elif ROOT / source in native:
            command += ["-p", "build/linux"]
        else:  # Built apart from the main tree: benchmarks, fuzzers and the embedding example.
            command += ["--", "-std=c++20", "-I.", *(f"-I{p}" for p in Path().glob("*/include"))]
        commands.append(command)
    return commands


def passes(command: list[str]) -> bool:
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode != 0:
        print(f"{command[0]} failed:\n{result.stdout}", flush=True)
    return result.returncode == 0


def is_shell_script(file: Path) -> bool:
    return re.match(rb"#!.*\b(ba)?sh\n", file.read_bytes()) is not None


def main() -> int:
    os.chdir(ROOT)
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", *sys.argv[1:]]
    files = [Path(line) for line in subprocess.check_output(listing, text=True).splitlines()]
    files = [file for file in files if file.is_file()]
    cpp = [file for file in files if file.suffix in (".cpp", ".h")]
    python = [file for file in files if file.suffix == ".py"]
    checks = [
        (["clang-format", "--dry-run", "--Werror"], cpp),
        (["shellcheck"], [file for file in files if is_shell_script(file)]),
        (["black", "--check", "--quiet", "--diff"], python),
        (["flake8"], python),
        (["mypy"], [file for file in python if "e2e" not in file.parts]),
    ]
    commands = [[*command, *map(str, subjects)] for command, subjects in checks if subjects]
    commands += tidy_commands([file for file in cpp if file.suffix == ".cpp"])

    faults = [fault for file in cpp for fault in include_faults(file)]
    for fault in faults:
        print(fault)
    with ThreadPoolExecutor(os.cpu_count()) as executor:
        failures = len(faults) + list(executor.map(passes, commands)).count(False)
    print(f"lint: {len(files)} files, {failures} failed checks")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
