"""Compare the cost of each connection while 1,000 and while 10,000 are held."""

import argparse
import statistics
import sys
import time
from pathlib import Path

from subject import Subject, allow_descriptors, expect, reset, running, verdict

FEW, MANY = 1_000, 10_000
RUNS = 5
ROUND_TRIPS = 2_000
NOISE = 1.25
MEASURES = ("µs to open and serve", "bytes of memory", "µs per round trip of another client")


def round_trip_us(server: Subject) -> float:
    times = []
    with server.connect() as client:
        for _ in range(ROUND_TRIPS):
            start = time.perf_counter()
            expect(client, b"ECHO other\n", b"OK other\n")
            times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e6


def measure(executable: Path, count: int) -> tuple[float, float, float]:
    with running(executable, {}) as server:
        round_trip_us(server)  # So that what the first request allocates is not counted.
        memory = server.resident_bytes()
        held = []
        start = time.perf_counter()
        for number in range(count):
            held.append(server.connect())
            expect(held[-1], b"ECHO %d\n" % number, b"OK %d\n" % number)
        opening_us = (time.perf_counter() - start) / count * 1e6
        bytes_each = (server.resident_bytes() - memory) / count
        other_us = round_trip_us(server)
        for client in held:
            expect(client, b"PING\n", b"OK PONG\n")
            reset(client)
        return opening_us, bytes_each, other_us


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tidepool", type=Path, required=True)
    executable = parser.parse_args().tidepool
    allow_descriptors(MANY + 100)

    runs = [{count: measure(executable, count) for count in (FEW, MANY)} for _ in range(RUNS)]
    met = []
    for column, name in enumerate(MEASURES):
        few, many = (statistics.median(run[count][column] for run in runs) for count in (FEW, MANY))
        label = f"{name}: {few:.0f} at {FEW}, {many:.0f} at {MANY}"
        met.append(verdict(label, many / few, many <= few * NOISE, f"1x, or {NOISE}x with noise"))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
