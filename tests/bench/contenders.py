"""Starts the servers that a speed benchmark compares, and loads them. Works on Windows too."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PATIENCE_S = 120


@dataclass
class Server:
    pid: int
    port: int

    def threads(self) -> int:
        if sys.platform == "win32":
            import psutil

            return psutil.Process(self.pid).num_threads()
        return len(list(Path(f"/proc/{self.pid}/task").iterdir()))


@contextmanager
def program(executable: Path, *arguments: str) -> Iterator[Server]:
    command = [str(executable.resolve()), *arguments]
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        try:
            assert process.stdout
            line = process.stdout.readline()
            if not line.startswith(b"listening: work"):
                raise RuntimeError(f"{command} did not start; it printed {line!r}")
            yield Server(process.pid, int(line.split(b":")[-1]))
        finally:
            process.kill()


@contextmanager
def tidepool(executable: Path, workers: int | None = None) -> Iterator[Server]:
    """On the defaults, or with a fixed number of workers."""
    pool = {"min_workers": workers, "max_workers": workers} if workers else {}
    listener = {"protocol": "work", "address": "127.0.0.1", "port": 0}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        config = Path(folder, "tidepool.json")
        config.write_text(json.dumps({"listeners": [listener], "pools": {"default": pool}}))
        with program(executable, "run", "--config", str(config)) as server:
            yield server


def report(client: Path, server: Server, seconds: float, arguments: list[str]) -> Any:
    """That of `tidepool bench`, which prints it even when it fails for a request that did."""
    command = [str(client.resolve()), "bench", "--to", f"127.0.0.1:{server.port}", "--json"]
    command += ["--seconds", str(seconds), *arguments]
    run = subprocess.run(command, stdout=subprocess.PIPE, timeout=seconds + PATIENCE_S)
    result = json.loads(run.stdout)
    if not result["failed"] or result["failed"] < result["errors"]:
        run.check_returncode()
    return result


def unserved(result: Any) -> int:
    return int(result["refused"] + result["failed"])


def load(client: Path, server: Server, seconds: float, arguments: list[str]) -> Any:
    """The same, but raises unless every request succeeded."""
    result = report(client, server, seconds, arguments)
    if count := unserved(result):
        raise RuntimeError(f"{count} requests were refused or failed")
    return result
