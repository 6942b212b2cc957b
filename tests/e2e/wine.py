"""Runs tidepool.exe under Wine. A test module gets the fixtures with `pytest_plugins = ["wine"]`.

For a console server, give `serve` the options `command=wine.command, env=wine.env`.
"""

import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from serving import PATIENCE, ROOT, Client, listener, wait_until

EXE = Path(os.environ.get("TIDEPOOL_EXE", ROOT / "build/windows/tidepool.exe"))
SERVICES_KEY = r"HKLM\SYSTEM\CurrentControlSet\Services"


class Wine:
    """One Wine prefix."""

    def __init__(self, prefix):
        self.prefix = Path(prefix)
        self.drive_c = self.prefix / "drive_c"
        self.env = {**os.environ, "WINEPREFIX": str(prefix), "WINEDEBUG": "-all"}
        self.env["LC_ALL"] = "C.UTF-8"
        self.command = ("wine", EXE)

    def boot(self):
        """Keeps services alive between commands. True if it had to start the Wine server."""
        if not (self.prefix / "system.reg").exists():
            self.prefix.mkdir(parents=True, exist_ok=True)
            self.host("wineboot", "-i")
            self.host("wineserver", "-w")
        started = self.host("wineserver", "-p").returncode == 0
        if started:
            self.host("wineboot")
        return started

    def host(self, *command, stdin=b"", cwd=None):
        """Output goes through files, since a service would inherit a pipe and hold it open."""
        command = [str(word) for word in command]
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            code = subprocess.run(
                command,
                input=stdin,
                stdout=out,
                stderr=err,
                cwd=cwd,
                env=self.env,
                timeout=10 * PATIENCE,
            ).returncode
            texts = []
            for file in (out, err):
                file.seek(0)
                texts.append(file.read().decode(errors="replace").replace("\r\n", "\n"))
        return subprocess.CompletedProcess(command, code, *texts)

    def run(self, *command, **options):
        """Runs a Windows program to its end. Its output is text."""
        return self.host("wine", *command, **options)

    def windows_path(self, path):
        path = Path(path)
        drive, root = ("C:", self.drive_c) if path.is_relative_to(self.drive_c) else ("Z:", "/")
        return "\\".join([drive, *path.relative_to(root).parts])

    def registry(self, key):
        """The key's values as text, or None if there is no such key."""
        result = self.run("reg", "query", key)
        values = re.findall(r"^    (\S+)    REG_\w+    (.*)$", result.stdout, re.MULTILINE)
        return dict(values) if result.returncode == 0 else None


class Service:
    """A named service, whether or not it is installed yet."""

    def __init__(self, wine, name, exe=EXE):
        self.wine, self.name, self.exe = wine, name, exe
        self.folder = wine.drive_c / "ProgramData" / name
        self.config_file = self.folder / "tidepool.json"

    def attempt(self, *arguments, **options):
        return self.wine.run(self.exe, *arguments, "--name", self.name, **options)

    def do(self, *arguments, **options):
        """Runs a subcommand that must succeed, and returns what it printed."""
        result = self.attempt(*arguments, **options)
        assert result.returncode == 0, result
        return result.stdout

    def write_config(self, config=None, encoding="utf-8"):
        """A config without listeners gets echo, work and http, each on port 0."""
        listeners = [listener(protocol) for protocol in ("echo", "work", "http")]
        text = json.dumps({"listeners": listeners, **(config or {})}, ensure_ascii=False)
        self.config_file.parent.mkdir(parents=True, exist_ok=True)
        draft = self.config_file.with_suffix(".new")
        draft.write_text(text, encoding=encoding)
        draft.replace(self.config_file)

    def state(self):
        return self.do("status").splitlines()[0].removeprefix(f"{self.name}: ")

    def port(self, protocol="work"):
        return int(re.search(rf"^listening: {protocol} .*:(\d+)$", self.do("status"), re.M)[1])

    def connect(self, protocol="work"):
        return Client(self.port(protocol))

    def ask(self, request):
        with self.connect() as client:
            return client.ask(request)

    def log(self):
        return (self.folder / "logs/tidepool.log").read_text(encoding="utf-8")

    def wait_for_log(self, text):
        wait_until(lambda: text in self.log(), f"{text!r} in the log")

    def registration(self):
        return self.wine.registry(rf"{SERVICES_KEY}\{self.name}")

    def event_source(self):
        return self.wine.registry(rf"{SERVICES_KEY}\EventLog\Application\{self.name}")

    def erase(self):
        self.attempt("uninstall")
        shutil.rmtree(self.folder, ignore_errors=True)


@pytest.fixture(scope="session")
def wine():
    assert EXE.exists(), f"{EXE} is not built; run ./dev build"
    instance = Wine(os.environ.get("WINEPREFIX", ROOT / "build/wine"))
    started = instance.boot()
    assert not started or "PYTEST_XDIST_WORKER" not in os.environ, "run in parallel with ./dev test"
    yield instance
    if started:
        instance.host("wineserver", "-k")


@pytest.fixture
def new_service(wine):
    """Names services, as `new_service(name)`. None is there before the test, or after it."""
    services = []

    def name(*arguments):
        services.append(Service(wine, *arguments))
        services[-1].erase()
        return services[-1]

    yield name
    for service in services:
        service.erase()


@pytest.fixture
def service(new_service):
    """Installed and running, with echo, work and http listeners."""
    running = new_service("pool-test")
    running.do("install")
    running.write_config()
    running.do("start")
    return running
