"""Run the formatters, linters and include rules over the given files, or over the whole project."""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

import tidy

# What each folder may include besides the C++ standard library, as patterns.
CORE = r"core/.*|fmt/.*|tidepool/(pool|pool_options|worker_local)\.h"
NET_OPTIONS = (
    r"net/(options|port_set|cidr|key)\.h|tidepool/(app_settings|pool_options)\.h"
    r"|core/(format|log|text|time|url|utc)\.h"
)
SYSTEM = r"((sys|linux|netinet)/)?\w+\.h"
MAY_INCLUDE = {
    "core": CORE,
    "net": CORE
    + r"|net/.*|tidepool/(handler|app_settings)\.h|(asio|openssl|nlohmann)/.*|llhttp\.h",
    "config": NET_OPTIONS + r"|config/.*|nlohmann/.*",
    "service": r"(core|net|config|service|tidepool|asio|openssl|fmt|spdlog|nlohmann|CLI)/.*"
    r"|sqlite3\.h",
}
TOOLS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tidepool"
POWERSHELL_CHECK = [str(TOOLS / "powershell/bin/pwsh"), "-NoProfile", "tools/check-powershell.ps1"]
STANDARD_HEADER = r"[a-z_]+"
WEB_FOLDERS = ("service/web", "installer/jobs", "tools/web")

# The rooms of each folder, lowest first. A room includes only itself and those in earlier entries,
# so rooms that share an entry do not include one another. A room is a subfolder, or the name of a
# source file; "." is the other files directly in the folder, and its public headers.
ROOMS = {
    "core": [".", "os", "tuner", "stats", "pool"],
    "net": [".", "flow", "transport", "routing", "session", "echo work http", "listen", "server"],
    "service": [
        ".",
        "client logging verbs web",
        "jobs",
        "runs/model",
        "runs/store",
        "runs",
        "api drafts",
        "monitoring",
        "runtime",
        "host",
        "host/posix host/windows",
        "cli",
        "service.cpp",
    ],
}
# Includes that may point up all the same, as patterns of the file and of the header.
UPWARD = {
    r"core/log\.h": r"core/os/mutex\.h",
}


def system_of(file: Path) -> str | None:
    """The one system that the file is for, by its name or by its folder."""
    if "_win32" in file.stem or file.parent.name == "windows":
        return "windows"
    return "posix" if "_posix" in file.stem or file.parent.name == "posix" else None


def room_of(file: Path) -> tuple[str, int | None]:
    """Its room's name, and its level if ROOMS has it."""
    rooms = ROOMS[file.parts[0]]
    levels = {room: level for level, entry in enumerate(rooms) for room in entry.split()}
    inside = Path(*file.parts[1:])
    room = inside.name if inside.as_posix() in levels else inside.parent.as_posix()
    if inside.parts[0] == "include":
        room = "."
    while room not in levels and "/" in room:
        room = room.rpartition("/")[0]
    return room, levels.get(room)


def room_faults(file: Path, headers: list[str]) -> list[str]:
    folder = file.parts[0]
    if folder not in ROOMS:
        return []
    room, level = room_of(file)
    if level is None:
        return [f"{file}: add its room, {room}, to ROOMS in tools/lint.py"]
    excused = [header for pattern, header in UPWARD.items() if re.fullmatch(pattern, str(file))]
    faults = []
    for header in headers:
        if not header.startswith(f"{folder}/") or any(re.fullmatch(x, header) for x in excused):
            continue
        other, other_level = room_of(Path(header))
        if other != room and (other_level is None or other_level >= level):
            faults.append(f"{file}: may not include {header}: room {other} is not below {room}")
    return faults


def folder_faults(file: Path, headers: list[str]) -> list[str]:
    allowed = MAY_INCLUDE.get(file.parts[0])
    if allowed is None:
        return []
    if system_of(file) and (file.parts[0] != "core" or file.parts[1] == "os"):
        allowed += "|" + SYSTEM
    if "include" in file.parts:
        allowed = r"tidepool/.*"
    return [
        f"{file}: may not include {header}"
        for header in headers
        if not re.fullmatch(f"{STANDARD_HEADER}|{allowed}", header)
    ]


def include_faults(file: Path, text: str) -> list[str]:
    headers = re.findall(r'^#include [<"](.*?)[>"]', text, re.MULTILINE)
    return folder_faults(file, headers) + room_faults(file, headers)


def tool_findings(command: list[str]) -> str:
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return f"{command[0]} failed:\n{result.stdout}" if result.returncode != 0 else ""


def is_shell_script(file: Path) -> bool:
    return re.match(rb"#!.*\b(ba)?sh\n", file.read_bytes()) is not None


def main() -> int:
    os.chdir(tidy.ROOT)
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", *sys.argv[1:]]
    files = [Path(line) for line in subprocess.check_output(listing, text=True).splitlines()]
    files = [file for file in files if file.is_file()]
    cpp = [file for file in files if file.suffix in (".cpp", ".h")]
    python = [file for file in files if file.suffix == ".py"]
    checks = [
        (["clang-format", "--dry-run", "--Werror"], cpp),
        (["shellcheck"], [file for file in files if is_shell_script(file)]),
        (POWERSHELL_CHECK, [file for file in files if file.suffix == ".ps1"]),
        (["black", "--check", "--quiet", "--diff"], python),
        (["flake8"], python),
        (["mypy"], [file for file in python if not {"e2e", "lint"} & set(file.parts)]),
    ]
    commands = [[*command, *map(str, subjects)] for command, subjects in checks if subjects]
    if any(file.is_relative_to(folder) for file in files for folder in WEB_FOLDERS):
        commands.append(["tools/web/check"])
    sources = [file for file in cpp if file.suffix == ".cpp"]
    units = {tidy.unit_of(source, system_of(source) == "windows") for source in sources}

    faults = [fault for file in cpp for fault in include_faults(file, file.read_text())]
    for fault in faults:
        print(fault)
    failures = len(faults)
    with ThreadPoolExecutor(os.cpu_count()) as executor:
        runs = [executor.submit(tool_findings, command) for command in commands]
        largest_first = sorted(units, key=lambda unit: -len(unit.sources))
        runs += [executor.submit(tidy.findings, unit) for unit in largest_first]
        for done, run in enumerate(as_completed(runs), 1):
            if findings := run.result():
                failures += 1
                print(findings, flush=True)
            if done % 10 == 0:
                print(f"lint: {done} of {len(runs)} checks done", flush=True)
    print(f"lint: {len(files)} files, {failures} failed checks")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
