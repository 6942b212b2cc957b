"""The interpreters that job tests use, and how to call a job."""

import os
import sys
import textwrap
from pathlib import Path
from urllib.parse import urlencode

from probes import framed

# ./dev installs these.
TOOLS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tidepool"
QUIET_POWERSHELL = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}

# What a job needs to run a Python script in each way. As a function, it must have a work().
FRESH = {"warm": "python", "max_runs": 1}
PYTHON_MODES = {
    "cold": {},
    "fresh": FRESH,
    "warm": {"warm": "python"},
    "function": {"function": "work"},
}


def tool(path):
    assert (TOOLS / path).exists(), f"{TOOLS / path} is missing; run ./dev setup"
    return str(TOOLS / path)


def python(platform="linux"):
    return sys.executable if platform == "linux" else "Z:" + tool("windows-python/python.exe")


def pwsh():
    return tool("powershell/bin/pwsh")


def save(folder, name, source):
    file = folder / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(textwrap.dedent(source).lstrip("\n"), encoding="utf-8")
    return file


def call(client, job, data=b"", **params):
    """The output as bytes, or else the ERR line as text."""
    query = "?" + urlencode(params) if params else ""
    client.write(framed(f"RUN {job}{query} ".encode() + data))
    head = client.line()
    return client.read(int(head[5:]) + 1)[:-1] if head.startswith("DATA ") else head


def job_stats(server, name):
    return server.stats()["jobs"][name]
