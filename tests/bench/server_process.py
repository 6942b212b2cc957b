"""`tidepool run` as a child process, for the benchmarks and the end-to-end tests."""

import re
import socket
import struct
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

Result = TypeVar("Result")


def poll(condition: Callable[[], Result], what: str, timeout: float) -> Result:
    """Asks until `condition` returns something true, and returns that."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for: {what}")
        time.sleep(0.01)
    return result


def connect(address: tuple[str, int], timeout: float, source: str | None = None) -> socket.socket:
    connection = socket.create_connection(address, timeout, (source, 0) if source else None)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


def reset(connection: socket.socket) -> None:
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.close()


class ServerProcess:
    """Its config and its console are files of one folder. Save a config, and then launch it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.config_file = folder / "tidepool.json"
        self._console = folder / "console.txt"
        folder.mkdir(parents=True, exist_ok=True)

    def save_config(self, text: str) -> None:
        """Replaces the file in one step, so that the server never reads half of it."""
        draft = self.config_file.with_suffix(".new")
        draft.write_text(text, encoding="utf-8")
        draft.replace(self.config_file)

    def launch(self, command: Sequence[str | Path], **popen: Any) -> None:
        """`command` is what precedes `run`. It does not wait for the server to listen."""
        with self._console.open("wb") as console:
            self.process = subprocess.Popen(
                [*command, "run", "--config", self.config_file.name],
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=console,
                stderr=console,
                **popen,
            )
        self.pid = self.process.pid

    def console(self) -> str:
        return self._console.read_text(encoding="utf-8", errors="replace")

    def is_listening(self) -> bool:
        if (status := self.process.poll()) is not None:
            raise RuntimeError(f"the server exited with {status}:\n{self.console()[-8000:]}")
        return bool(re.search(r"^log: ", self.console(), re.MULTILINE))

    def ports(self, protocol: str) -> list[int]:
        """One for each socket that it opened at its start, in the order of the config."""
        pattern = rf"^listening: {protocol} .*:(\d+)$"
        return [int(port) for port in re.findall(pattern, self.console(), re.MULTILINE)]

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
