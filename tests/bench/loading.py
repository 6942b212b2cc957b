"""Gives a subject listeners on known ports, and loads it with `tidepool bench`."""

import json
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from subject import PATIENCE_S, Subject, wait_until


def free_ports(*names: str) -> dict[str, int]:
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in names]
        ports = [held.getsockname()[1] for held in sockets]
    return dict(zip(names, ports))


def wait_for_port(host: str, port: int) -> None:
    def accepts() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((host, port)) == 0

    wait_until(accepts, f"{host}:{port} accepts")


def move_to(subject: Subject, config: dict[str, Any]) -> None:
    """Applies a config with listeners of its own, and waits for them."""
    subject.reconfigure(config)
    for listener in config["listeners"]:
        wait_for_port(listener["address"], listener["port"])


def ok_per_second(executable: Path, port: int, seconds: float, *arguments: str) -> float:
    """Raises unless every request succeeded."""
    command = ["wine"] * (executable.suffix == ".exe") + [str(executable.resolve()), "bench"]
    command += ["--to", f"127.0.0.1:{port}", "--seconds", str(seconds), "--json", *arguments]
    output = subprocess.check_output(
        command, stdin=subprocess.DEVNULL, timeout=seconds + PATIENCE_S
    )
    report = json.loads(output)
    if report["refused"]:
        raise RuntimeError(f"{report['refused']} requests were refused")
    return float(report["ok_per_s"])
