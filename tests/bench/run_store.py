"""What detached runs cost: the rate of START, a large store, and the latency of ECHO meanwhile."""

import argparse
import json
import random
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from run_kills import Caller
from subject import PATIENCE_S, Subject, verdict, wait_until

SECONDS = 3
ROUNDS = 3
CONNECTIONS = 64
SMALL, LARGE = 10_000, 100_000
INPUT = "x" * 100


def jobs(executable: Path, **modes: str) -> dict[str, Any]:
    child = str(executable.resolve().parent / "tests/child/job_child")
    return {"jobs": {name: {"command": [child, mode]} for name, mode in modes.items()}}


@contextmanager
def serving(executable: Path, folder: Path, config: dict[str, Any]) -> Iterator[Subject]:
    server = Subject(executable, folder, config | {"limits": {"stop_timeout_ms": 0}})
    try:
        while not server.is_listening():  # Without a pause, since this is timed.
            pass
        yield server
        server.stop()
    finally:
        server.process.kill()
        server.process.wait()


def bench(executable: Path, server: Subject, *arguments: str) -> "subprocess.Popen[bytes]":
    with server.connect() as connection:
        to = "%s:%d" % connection.getpeername()
    command = [str(executable.resolve()), "bench", "--to", to, "--seconds", str(SECONDS), "--json"]
    return subprocess.Popen([*command, *arguments], stdout=subprocess.PIPE)


def report_of(client: "subprocess.Popen[bytes]") -> Any:
    report = json.loads(client.communicate(timeout=PATIENCE_S)[0])
    if report["refused"] or report["errors"]:
        raise RuntimeError(f"not every request succeeded: {report}")
    return report


def synced_commits_per_second(folder: Path) -> float:
    with closing(sqlite3.connect(folder / "alone.db", isolation_level=None)) as database:
        database.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE t (x)"
        )
        began, count = time.perf_counter(), 0
        while time.perf_counter() < began + 1:
            database.execute("INSERT INTO t VALUES (?)", (INPUT,))
            count += 1
        return count / (time.perf_counter() - began)


def load_with_echo(executable: Path, verb: str, folder: Path) -> tuple[float, float]:
    """The rate of the verb, while its runs are carried out, and the p99 of ECHO meanwhile."""
    with tempfile.TemporaryDirectory(dir=folder) as own:
        with serving(executable, Path(own), jobs(executable, copy="cat")) as server:
            load = bench(executable, server, f"--connections={CONNECTIONS}", f"{verb} copy {INPUT}")
            echo = bench(executable, server, "--connections=4", "ECHO hello")
            return report_of(load)["ok_per_s"], report_of(echo)["p99_ms"]


def judge_load(executable: Path, folder: Path) -> list[bool]:
    disk = synced_commits_per_second(folder)
    rounds = [
        [load_with_echo(executable, v, folder) for v in ("START", "RUN")] for _ in range(ROUNDS)
    ]
    rate, echo, run_rate, run_echo = (
        statistics.median(one[verb][figure] for one in rounds)
        for verb in (0, 1)
        for figure in (0, 1)
    )
    print(f"per second: START {rate:.0f}, RUN {run_rate:.0f}, single synced commits {disk:.0f}")
    print(f"ECHO p99 ms: beside START {echo:.2f}, beside RUN {run_echo:.2f}")
    fast = rate >= min(2000, 10 * disk)
    return [
        verdict("START to single commits", rate / disk, fast, "10x, or 2,000 a second"),
        verdict(
            "ECHO p99 beside START to beside RUN",
            echo / run_echo,
            echo <= 2 * run_echo,
            "2x or less",
        ),
    ]


def fill(executable: Path, folder: Path, count: int) -> list[str]:
    """Half of the runs stay queued, and half end at the next start, since their job has gone."""
    ids = []
    with serving(executable, folder, jobs(executable, held="hang", gone="hang")) as server:
        with server.connect() as connection, connection.makefile("rb") as replies:
            for _ in range(count // 200):
                connection.sendall(f"START held {INPUT}\nSTART gone {INPUT}\n".encode() * 100)
                ids += [replies.readline().decode().removeprefix("OK ").strip() for _ in range(200)]
    with serving(executable, folder, jobs(executable, held="hang")) as server:
        wait_until(lambda: 0 < int(server.stats()["runs"]["queued"]) <= count // 2, "half end")
        assert server.stats()["runs"]["stored"] == count
    return ids


def time_ms(caller: Caller, request: str) -> float:
    began = time.perf_counter()
    reply = caller.ask(request.encode())
    assert reply.startswith(b"OK "), reply
    return (time.perf_counter() - began) * 1e3


def measure(executable: Path, stores: list[tuple[Path, list[str]]]) -> list[dict[str, float]]:
    """A server on each store. They are asked in turn, so that the machine's noise meets both."""
    figures: list[dict[str, float]] = []
    servers, callers = [], []
    with ExitStack() as stack:
        for folder, ids in stores:
            began = time.perf_counter()
            server = stack.enter_context(serving(executable, folder, jobs(executable, held="hang")))
            servers.append(server)
            callers.append(stack.enter_context(closing(Caller(server.connect()))))
            time_ms(callers[-1], f"STATUS {ids[0]}")
            figures.append({"start-up ms": (time.perf_counter() - began) * 1e3})
            wait_until(lambda: int(server.stats()["jobs"]["held"]["running"]) == 16, "runs resume")

        choices = ["", " held", " ?state=failed", " held?state=failed", " ?state=running"]
        requests = {f"RUNS{choice}": f"RUNS{choice}" for choice in choices}
        for name, request in (
            requests | {"STATUS": "STATUS {}", "START": f"START held {INPUT}"}
        ).items():
            times = [
                [
                    time_ms(one, request.format(random.choice(ids)))
                    for one, (_, ids) in zip(callers, stores)
                ]
                for _ in range(200)
            ]
            for own, column in zip(figures, zip(*times)):
                own[f"{name} ms"] = statistics.median(column)
        for own, server in zip(figures, servers):
            own["memory MiB"] = server.peak_resident_bytes() / 2**20
    return figures


def judge_size(executable: Path, folder: Path) -> list[bool]:
    stores = []
    for count in (SMALL, LARGE):
        (folder / str(count)).mkdir()
        stores.append((folder / str(count), fill(executable, folder / str(count), count)))
    rounds = [measure(executable, stores) for _ in range(ROUNDS)]
    met = []
    for name in rounds[0][0]:
        small, large = (statistics.median(one[size][name] for one in rounds) for size in (0, 1))
        label = f"{name}, {large:.3g} with {LARGE} runs to {small:.3g} with {SMALL}"
        met.append(verdict(label, large / small, large <= 2 * small, "2x or less"))
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tidepool", type=Path, required=True)
    executable = parser.parse_args().tidepool
    # Beside the program, since the temporary folder may be in memory.
    with tempfile.TemporaryDirectory(dir=executable.parent) as name:
        folder = Path(name).resolve()
        return 0 if all(judge_load(executable, folder) + judge_size(executable, folder)) else 1


if __name__ == "__main__":
    sys.exit(main())
