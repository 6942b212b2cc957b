"""Measure what being watched costs a server with three pools, and what it costs once unwatched."""

import argparse
import http.client
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from loading import free_ports, move_to, ok_per_second
from subject import PATIENCE_S, Subject, running, verdict

SETTINGS = {
    "pools": {"default": {}, "compute": {}, "slow": {"min_workers": 16, "max_workers": 16}},
    "routes": {"WORK": "compute", "SLEEP": "slow"},
}
FETCHES = 1000
BUDGET_MS = 5
IDLE_BUDGET = 0.002  # Of a core.
IDLE_SECONDS = 15


def cpu_seconds(subject: Subject) -> float:
    fields = Path(f"/proc/{subject.process.pid}/stat").read_text().rpartition(")")[2].split()
    user_ticks, system_ticks = map(int, fields[11:13])
    return (user_ticks + system_ticks) / os.sysconf("SC_CLK_TCK")


def fetch(port: int, path: str) -> int:
    """Returns the size of the page."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE_S)
    connection.request("GET", path)
    with connection.getresponse() as response:
        if response.status != 200:
            raise RuntimeError(f"{path} gave status {response.status}")
        return len(response.read())


def fetch_is_cheap(subject: Subject, port: int, path: str) -> bool:
    before = cpu_seconds(subject)
    size = max(fetch(port, path) for _ in range(FETCHES))
    ms = (cpu_seconds(subject) - before) / FETCHES * 1000
    name = f"{path}, {size / 1000:.0f} KB for {ms:.2f} ms of CPU, to {BUDGET_MS} ms"
    return verdict(name, ms / BUDGET_MS, ms < BUDGET_MS, "under 1x")


def workers_carry_on(executable: Path, ports: dict[str, int]) -> bool:
    def throughput() -> float:
        return ok_per_second(executable, ports["work"], 5, "--connections", "64", "SLEEP 5")

    alone, scrapes = throughput(), 0
    with ThreadPoolExecutor() as executor:
        scraped = executor.submit(throughput)
        while not scraped.done():
            fetch(ports["http"], "/metrics")
            scrapes += 1
    kept = scraped.result() / alone
    return verdict(f"throughput during {scrapes} scrapes", kept, kept >= 0.95, "0.95x or more")


def rests_afterwards(subject: Subject) -> bool:
    before = cpu_seconds(subject)
    time.sleep(IDLE_SECONDS)
    share = (cpu_seconds(subject) - before) / IDLE_SECONDS
    name = f"unwatched and idle, {share:.2%} of a core, to {IDLE_BUDGET:.1%}"
    return verdict(name, share / IDLE_BUDGET, share < IDLE_BUDGET, "under 1x")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tidepool", type=Path, required=True)
    parser.add_argument("--history", type=float, default=10, help="seconds of it; 300 fills it")
    arguments = parser.parse_args()
    executable = arguments.tidepool
    with running(executable, SETTINGS) as subject:
        ports = free_ports("work", "http", "agent")
        listeners = [
            {"protocol": name, "address": "127.0.0.1", "port": ports[name]} for name in ports
        ]
        move_to(subject, {"listeners": listeners, **SETTINGS})
        every_pool = ["--rate", "300", "ECHO a", "WORK 1000", "SLEEP 5"]
        ok_per_second(executable, ports["work"], arguments.history, *every_pool)

        met = [
            fetch_is_cheap(subject, ports["http"], p) for p in ("/metrics", "/stats", "/history")
        ]
        met += [workers_carry_on(executable, ports), rests_afterwards(subject)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
