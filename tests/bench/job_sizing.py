"""Compare a tuned pool of jobs with a fixed pool of the right size."""

import argparse
import os
import statistics
import sys
import time
from pathlib import Path
from typing import Any

from subject import receive, reset, running, verdict

RUNS = 3
WARM_UP_SECONDS = 1.5
SECONDS = 3.5
IN_FLIGHT = 64
REPLY = b"DATA 0\n\n"
CORES = len(os.sched_getaffinity(0))
SPIN = "i=0; while [ $i -lt %d ]; do i=$((i + 1)); done"

# The command, and the size that serves it best.
LOADS = {
    "short and CPU-heavy": (["sh", "-c", SPIN % 10_000], CORES),
    "long and CPU-heavy, in a subshell": (["sh", "-c", f"({SPIN % 100_000}); true"], CORES),
    "waiting 200 ms": (["sleep", "0.2"], IN_FLIGHT),
}


def measure(executable: Path, command: list[str], pool: dict[str, int]) -> tuple[float, float]:
    """Runs per second, and the median number of workers."""
    job = {"command": command, "max_concurrent": 512}
    config: dict[str, Any] = {"pools": {"default": pool}, "jobs": {"job": job}}
    with running(executable, config) as server:
        client = server.connect()
        client.sendall(b"RUN job\n" * IN_FLIGHT)
        warm = time.perf_counter() + WARM_UP_SECONDS
        times, sizes = [], []
        while (now := time.perf_counter()) < warm + SECONDS:
            if (reply := receive(client, len(REPLY))) != REPLY:
                raise AssertionError(f"unexpected reply {reply!r}")
            client.sendall(b"RUN job\n")
            if now >= warm:
                times.append(time.perf_counter())
                sizes.append(server.stats()["pools"]["default"]["workers"])
        reset(client)
    return (len(times) - 1) / (times[-1] - times[0]), statistics.median(sizes)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tidepool", type=Path, required=True)
    executable = parser.parse_args().tidepool
    met = []
    for name, (command, best) in LOADS.items():
        pools = ({"min_workers": best, "max_workers": best}, {"min_workers": 1})
        runs = [[measure(executable, command, pool) for pool in pools] for _ in range(RUNS)]
        fixed_rate = statistics.median(fixed[0] for fixed, _ in runs)
        rate, workers = sorted(tuned for _, tuned in runs)[RUNS // 2]
        print(f"{name}: {rate:.0f}/s on {workers:.0f} tuned, {fixed_rate:.0f}/s on {best} fixed")
        speed, size = rate / fixed_rate, workers / best
        met.append(verdict("  throughput, tuned to fixed", speed, speed >= 0.9, "0.9x or more"))
        met.append(verdict("  workers, tuned to fixed", size, size <= 2, "2x or less"))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
