"""Check every byte of many replies amid reloads, resizes and resets, and watch for leaks."""

import argparse
import random
import socket
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import soak_jobs
from subject import Subject, expect, receive, reset, running, verdict, wait_until

CLIENTS = 6
LONGEST_BATCH = 400
MEMORY_GROWTH = 1.25
STEADY_S = 2.5  # Longer than a spare thread stays.
# Threads and handles that the Windows program may gain once, at no set time: the system's thread
# pool keeps spare threads, and MinGW's runtime makes a lock's handles when it is first contended.
WINDOWS_ALLOWANCE = (2, 4)
AT_REST = {"pools": {"default": {"min_workers": 1, "max_workers": 1}}}


def work_result(loops: int) -> int:
    x = 1
    for _ in range(loops):
        x = (x * 6364136223846793005 + 1442695040888963407) % 2**64
        x ^= x >> 33
    return x


# Each takes a different way through the server. SLEEP lets later requests finish first.
OTHER_EXCHANGES = [
    (b"PING\n", b"OK PONG\n"),
    (b"SLEEP 1\n", b"OK 1\n"),
    (b"LOCK 0\r\n", b"OK 0\r\n"),
    (b"DATA 8\nECHO a\nb\n", b"DATA 3\na\nb\n"),
    (b"ECHO %s\n" % (b"x" * 5000), b"OK %s\n" % (b"x" * 5000)),
    *((b"WORK %d\n" % loops, b"OK %d\n" % work_result(loops)) for loops in (1, 100, 10000)),
]


def send_checked(client: socket.socket, count: int, name: str) -> int:
    """Every ECHO is unique, so a lost, repeated or reordered reply changes the bytes received."""
    chance = random.Random(name)
    echo = b"ECHO %s-%%d\n" % name.encode()
    sent = 0
    while sent < count:
        size = min(chance.randint(1, LONGEST_BATCH), count - sent)
        requests = [echo % number for number in range(sent, sent + size)]
        replies = [b"OK" + request[4:] for request in requests]
        for place in chance.sample(range(size), size // 50):
            requests[place], replies[place] = chance.choice(OTHER_EXCHANGES)
        expect(client, b"".join(requests), b"".join(replies))
        sent += size
    client.shutdown(socket.SHUT_WR)
    if extra := receive(client, 60):
        raise AssertionError(f"received {extra!r} after the last reply")
    client.close()
    return sent


def apply(server: Subject, config: dict[str, Any]) -> None:
    def has_applied() -> bool:
        pools = server.stats()["pools"]
        wanted = config["pools"]
        return pools.keys() == wanted.keys() and all(
            pools[name]["max_workers"] == pool["max_workers"] for name, pool in wanted.items()
        )

    server.reconfigure(config)
    wait_until(has_applied, "the new config applies")


@dataclass
class Round:
    """One burst of checked requests, with the disturbances that go on until it is over."""

    server: Subject
    name: str
    totals: Counter[str]
    folder: Path
    over: threading.Event = field(default_factory=threading.Event)

    def reload(self) -> None:
        chance = random.Random(self.name)
        largest = 1
        while not self.over.is_set():
            largest = chance.choice([size for size in (2, 3, 8, 32, 64) if size != largest])
            pool = {"min_workers": chance.randint(1, largest), "max_workers": largest}
            other = chance.choice(["default", "red", "blue"])
            config = {
                "pools": {"default": pool, other: pool},
                "routes": {chance.choice(["ECHO", "WORK", "SLEEP"]): other},
                "limits": {"max_pipeline": chance.choice([16, 256, 1000])},
            }
            apply(self.server, config)
            self.totals["reloads"] += 1
            self.over.wait(0.02)

    def abandon_requests(self) -> None:
        chance = random.Random(self.name)
        requests = b"ECHO a\nSLEEP 5\n" * 10 + b"DATA 9\nECHO half\n"
        while not self.over.is_set():
            client = self.server.connect(chance.choice(["work", "echo"]))
            client.sendall(requests[: chance.randint(0, len(requests))])
            self.over.wait(chance.random() * 0.01)
            reset(client)
            self.totals["resets"] += 1

    def echo_bytes(self) -> None:
        chance = random.Random(self.name)
        with self.server.connect("echo") as client:
            while not self.over.is_set():
                data = chance.randbytes(chance.randint(1, 30_000))
                expect(client, data, data)
                self.totals["echoed bytes"] += len(data)
                self.over.wait(0.005)

    def call_jobs(self) -> None:
        chance = random.Random(self.name)
        while True:
            for kind in soak_jobs.KINDS:
                self.totals[kind] += soak_jobs.visit(self.server, kind, self.folder, chance)
            if self.over.is_set():
                return

    def run(self, requests: int) -> None:
        with ThreadPoolExecutor(CLIENTS + 4) as threads:
            jobs = (self.reload, self.abandon_requests, self.echo_bytes, self.call_jobs)
            disturbances = [threads.submit(job) for job in jobs]
            try:
                share = -(-requests // CLIENTS)
                clients = [
                    threads.submit(send_checked, self.server.connect(), share, f"{self.name}-{n}")
                    for n in range(CLIENTS)
                ]
                self.totals["requests"] += sum(client.result() for client in clients)
            finally:
                self.over.set()
            for disturbance in disturbances:
                disturbance.result()


def soak(server: Subject, folder: Path, requests: int, rounds: int, seed: int) -> list[int]:
    """Returns the memory at rest after each round. Raises at a wrong byte or a leak."""
    totals: Counter[str] = Counter()
    memory = []
    ceiling: tuple[int, int] | None = None
    spare_threads, spare_handles = WINDOWS_ALLOWANCE if server.under_wine else (0, 0)
    start, wall_start = time.monotonic(), time.time()
    for number in range(rounds):
        Round(server, f"{seed}-{number}", totals, folder).run(-(-requests // rounds))
        apply(server, AT_REST)
        wait_until(server.is_idle, "every connection and buffer has gone")
        threads, handles = settle(server, ceiling)
        allowed = (threads + spare_threads, handles + spare_handles)
        ceiling = (min(ceiling[0], allowed[0]), min(ceiling[1], allowed[1])) if ceiling else allowed
        memory.append(server.resident_bytes())
        print(
            f"{time.monotonic() - start:5.1f} s: {totals['requests']} requests; at rest",
            f"{threads} threads, {handles} handles, {memory[-1] / 2**20:.1f} MiB",
            flush=True,
        )
    totals["scheduled runs"] = soak_jobs.scheduled_runs(folder, wall_start)
    print(
        "no wrong byte in", ", ".join(f"{count} {what}" for what, count in sorted(totals.items()))
    )
    return memory


def settle(server: Subject, most: tuple[int, int] | None) -> tuple[int, int]:
    """The counts of threads and handles once they are steady, and no higher than `most`."""
    readings: list[tuple[int, int]] = []
    changed_at = 0.0

    def is_settled() -> bool:
        nonlocal changed_at
        readings.append((server.threads(), server.handles()))
        if readings[-2:-1] != readings[-1:]:
            changed_at = time.monotonic()
        within = most is None or all(now <= limit for now, limit in zip(readings[-1], most))
        return within and time.monotonic() - changed_at > STEADY_S

    try:
        wait_until(is_settled, f"threads and handles are back to {most}")
    except TimeoutError as error:
        raise AssertionError(f"threads and handles stay at {readings[-1]}") from error
    return readings[-1]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tidepool", type=Path, required=True, help="a .exe runs under Wine")
    parser.add_argument("--requests", type=int, default=10_000_000)
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--any-memory", action="store_true", help="set no target for memory")
    options = parser.parse_args()
    if options.rounds < 2:
        parser.error("it takes two rounds to see a leak")
    with tempfile.TemporaryDirectory() as name:
        lasting = soak_jobs.lasting_config(Path(name), options.tidepool.suffix == ".exe")
        with running(options.tidepool, AT_REST, lasting) as server:
            memory = soak(server, Path(name), options.requests, options.rounds, options.seed)
    if options.any_memory:
        return 0
    half = len(memory) // 2
    growth = max(memory[half:]) / max(memory[:half])
    name, target = "most memory, second half to first", f"{MEMORY_GROWTH}x or less"
    return 0 if verdict(name, growth, growth <= MEMORY_GROWTH, target) else 1


if __name__ == "__main__":
    sys.exit(main())
