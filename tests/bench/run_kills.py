"""Kill a server at random moments while it takes and runs detached runs, then account for each."""

import argparse
import json
import random
import socket
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Any

from subject import PATIENCE_S, Subject, wait_until

CALLERS = 4
LONGEST_LIFE_S = 0.08  # From the first acknowledgement to the kill.
BACKLOG = 4  # A caller waits for a result when it has this many outstanding.


@dataclass
class Run:
    id: str
    job: str
    input: bytes
    result: bytes | None = None  # As it was seen before a kill.


class Caller:
    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._replies = connection.makefile("rb")

    def close(self) -> None:
        self._replies.close()
        self._connection.close()

    def hang_up(self) -> None:
        """From any thread. Wine may keep the socket of a process that was killed."""
        with suppress(OSError):
            self._connection.shutdown(socket.SHUT_RDWR)

    def ask(self, request: bytes) -> bytes:
        """The whole reply, without its last line end."""
        self._connection.sendall(b"DATA %d\n%s\n" % (len(request), request))
        reply = self._replies.readline()
        size = int(reply[5:]) + 1 if reply.startswith(b"DATA ") and reply.endswith(b"\n") else 0
        content = self._replies.read(size)
        if not reply.endswith(b"\n") or len(content) < size:
            raise ConnectionError("the server has gone")
        return (reply + content)[:-1]

    def result(self, run: Run) -> bytes:
        return self.ask(b"RESULT " + run.id.encode())


def config_for(executable: Path) -> dict[str, Any]:
    child = executable.resolve().parent / "tests/child/job_child"
    program = f"Z:{child}.exe" if executable.suffix == ".exe" else str(child)
    job: dict[str, Any] = {"command": [program, "count-start", "starts", "5"], "max_concurrent": 3}
    jobs = {"once": job, "again": {**job, "retries": 100}}
    return {"jobs": jobs, "pools": {"default": {"min_workers": 6}}}


def load(caller: Caller, dice: random.Random, runs: list[Run], working: Event) -> None:
    outstanding = []
    with suppress(ConnectionError):
        while True:
            job = dice.choice(["once", "again"])
            content = dice.randbytes(dice.choice([0, 10, 3000, 40_000]))
            reply = caller.ask(b"START %s %s" % (job.encode(), content))
            if b"in use by another server" in reply:  # The one that was killed is not quite gone.
                continue
            assert reply.startswith(b"OK "), reply
            runs.append(run := Run(reply[3:].decode(), job, content))
            working.set()
            outstanding += [run] * (job == "once")
            if len(outstanding) == BACKLOG:
                run = outstanding.pop(0)
                run.result = caller.result(run)


def live_and_die(executable: Path, folder: Path, dice: random.Random, runs: list[Run]) -> None:
    server = Subject(executable, folder, config_for(executable))
    with ThreadPoolExecutor(CALLERS) as threads:
        callers: list[Caller] = []
        loads = []
        try:
            if dice.random() < 0.1:  # As it starts, and settles the runs of its last life.
                time.sleep(dice.uniform(0, 0.02))
                return
            wait_until(server.is_listening, "the server listens")
            working = Event()
            callers += [Caller(server.connect()) for _ in range(CALLERS)]
            for caller in callers:
                own_dice = random.Random(dice.random())
                loads.append(threads.submit(load, caller, own_dice, runs, working))
            assert working.wait(PATIENCE_S), server.last_output()
            time.sleep(dice.uniform(0, LONGEST_LIFE_S * (5 if server.under_wine else 1)))
        finally:
            server.process.kill()
            server.process.wait()
            for caller, one in zip(callers, loads):
                caller.hang_up()
                one.result()
                caller.close()


def account(caller: Caller, runs: list[Run], starts_folder: Path) -> Counter[str]:
    results = [caller.result(run) for run in runs]
    starts = Counter(entry.stem for entry in starts_folder.iterdir())
    tally: Counter[str] = Counter()
    for run, result in zip(runs, results):
        reply = caller.ask(b"STATUS " + run.id.encode())
        if not reply.startswith(b"OK "):
            tally["lost"] += 1
            continue
        status = json.loads(reply[3:])
        if status["state"] == "ok":
            is_right = result == b"DATA %d\n%s" % (len(run.input), run.input) and starts[run.id] > 0
        else:
            is_right = run.job == "once" and result.startswith(b"ERR interrupted the server ended")
        tally[status["state"]] += 1
        tally["retried"] += status["attempts"] > 1
        if not is_right or run.result not in (None, result):
            tally["wrong"] += 1
            print(f"wrong: {status}, {result[:200]!r}; before a kill {str(run.result)[:200]}")
        tally["started twice"] += starts[run.id] > (status["attempts"] if run.job == "again" else 1)
    return tally


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tidepool", type=Path, required=True)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=random.randrange(1 << 32))
    arguments = parser.parse_args()
    print(f"seed {arguments.seed}", flush=True)
    dice = random.Random(arguments.seed)
    runs: list[Run] = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "starts").mkdir()
        for _ in range(arguments.kills):
            live_and_die(arguments.tidepool, folder, dice, runs)
        server = Subject(arguments.tidepool, folder, config_for(arguments.tidepool))
        try:
            wait_until(server.is_listening, "the server listens")
            connection = server.connect()
            connection.settimeout(10 * PATIENCE_S)  # For the longest backoff.
            caller = Caller(connection)
            wait_until(lambda: caller.ask(b"RUNS").startswith(b"OK"), "the store is free")
            tally = account(caller, runs, folder / "starts")
            caller.close()
            server.stop()
        finally:
            server.process.kill()
            server.process.wait()

    faults = ["lost", "started twice", "wrong"]
    counts = ", ".join(f"{tally[key]} {key}" for key in ["ok", "retried", "interrupted", *faults])
    print(f"{arguments.kills} kills, {len(runs)} acknowledged runs: {counts}")
    if tally["interrupted"] + tally["retried"] == 0:
        sys.exit("no kill met a running job, so this shows nothing")
    return 1 if any(tally[fault] for fault in faults) else 0


if __name__ == "__main__":
    sys.exit(main())
