"""The server that a reliability benchmark measures: on loopback, with a config of its own."""

import json
import re
import signal
import socket
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from server_process import ServerProcess, connect, poll
from server_process import reset as reset
from steal import StealMeter

PATIENCE_S = 60
STEAL = StealMeter()
LISTENERS = [{"protocol": name, "address": "127.0.0.1", "port": 0} for name in ("work", "echo")]


def wait_until(holds: Callable[[], bool], what: str) -> None:
    poll(holds, what, PATIENCE_S)


def allow_descriptors(count: int) -> None:
    import resource  # Here, so that Windows can import the rest.

    hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if hard_limit < count:
        sys.exit(f"this needs {count} descriptors, and the hard limit is {hard_limit}")
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))


def receive(connection: socket.socket, size: int) -> bytes:
    """The next `size` bytes, or fewer if the server closes first."""
    data = bytearray()
    while len(data) < size and (part := connection.recv(size - len(data))):
        data += part
    return bytes(data)


def expect(connection: socket.socket, request: bytes, reply: bytes) -> None:
    connection.sendall(request)
    received = receive(connection, len(reply))
    if received != reply:
        pairs = enumerate(zip(reply, received))
        at = next((i for i, (wanted, got) in pairs if wanted != got), len(received))
        raise AssertionError(f"expected {reply[at:][:60]!r}, received {received[at:][:60]!r}")


class Subject(ServerProcess):
    def __init__(
        self,
        executable: Path,
        folder: Path,
        config: dict[str, Any],
        lasting: dict[str, Any] | None = None,
    ) -> None:
        """`lasting` is the part of the config that reconfigure() leaves alone."""
        super().__init__(folder)
        lasting = lasting or {}
        self.under_wine = executable.suffix == ".exe"
        child = executable.resolve().parent / "tests/child/job_child.exe"
        counter = {"handles": {"command": [f"Z:{child}", "parent-handles"]}}
        jobs = lasting.get("jobs", {}) | (counter if self.under_wine else {})
        self._always = {"listeners": LISTENERS, **lasting, "jobs": jobs}
        self._save(config)
        self.launch(["wine"] * self.under_wine + [str(executable.resolve())])

    def _save(self, config: dict[str, Any]) -> None:
        self.save_config(json.dumps({**self._always, **config}))

    @cached_property
    def _ports(self) -> dict[str, int]:
        """Read once, since some benchmarks time their connections."""
        banner = self.console()
        secure = re.findall(r"^tls: (\d+)$", banner, re.MULTILINE)
        found = re.findall(r"^listening: (\w+) \S+:(\d+)$", banner, re.MULTILINE)
        return {name + " over TLS" * (port in secure): int(port) for name, port in found}

    def connect(self, protocol: str = "work") -> socket.socket:
        return connect(("127.0.0.1", self._ports[protocol]), PATIENCE_S)

    def stats(self) -> Any:
        connection = self.connect()
        connection.sendall(b"STATS\n")
        with connection.makefile("rb") as replies:
            line = replies.readline()
        reset(connection)
        return json.loads(line.removeprefix(b"OK "))

    def is_idle(self) -> bool:
        """Whether it holds nothing but the request that asks."""
        stats = self.stats()
        return bool(stats["connections"] == 1 and stats["buffered_bytes"] <= len("STATS\n"))

    def reconfigure(self, config: dict[str, Any]) -> None:
        """Returns before it applies. Under Wine that waits for the server to see the save."""
        self._save(config)
        if not self.under_wine:
            self.process.send_signal(signal.SIGHUP)

    def stop(self) -> None:
        """Raises unless it ends well, which in a sanitized build means without a report."""
        self.process.send_signal(signal.SIGINT)
        if status := self.process.wait(PATIENCE_S):
            raise RuntimeError(f"the server exited with {status}")

    def last_output(self) -> str:
        return self.console()[-8000:]

    def _count(self, folder: str) -> int:
        return len(list(Path(f"/proc/{self.process.pid}", folder).iterdir()))

    def threads(self) -> int:
        return self._count("task")

    def handles(self) -> int:
        """Most Windows handles are no descriptor under Wine, so a job counts them from inside."""
        if not self.under_wine:
            return self._count("fd")
        with self.connect() as connection, connection.makefile("rb") as replies:
            connection.sendall(b"RUN handles\n")
            if not (head := replies.readline()).startswith(b"DATA"):
                raise RuntimeError(f"cannot count handles; build the Windows tests: {head!r}")
            return int(replies.readline())

    def resident_bytes(self) -> int:
        summary = Path(f"/proc/{self.process.pid}/smaps_rollup").read_text()
        return int(summary.split("Rss:")[1].split()[0]) * 1024

    def peak_resident_bytes(self) -> int:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024


@contextmanager
def running(
    executable: Path, config: dict[str, Any], lasting: dict[str, Any] | None = None
) -> Iterator[Subject]:
    with tempfile.TemporaryDirectory() as folder:
        subject = Subject(executable, Path(folder), config, lasting)
        try:
            wait_until(subject.is_listening, "the server listens")
            yield subject
            subject.stop()
        except Exception:
            print(subject.last_output(), file=sys.stderr)
            raise
        finally:
            subject.kill()


def verdict(name: str, ratio: float, met: bool, target: str) -> bool:
    print(f"{name}: {ratio:.2f}x (target {target}; {STEAL.describe()}){'' if met else '  MISSED'}")
    return met
