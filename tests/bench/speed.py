"""Compare tidepool on its defaults with fixed asio::thread_pool servers, each from a cold start."""

import argparse
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from contenders import Server, load, program, tidepool
from loads import HEAVY, TINY
from subject import verdict

SETTLED_AFTER_S = 3
LARGE_POOL = 200


def measure(client: Path, server: Server, name: str) -> dict[str, float]:
    seconds = 2 if name in TINY else 5
    threads = []
    with ThreadPoolExecutor() as executor:
        start = time.monotonic()
        running = executor.submit(load, client, server, seconds, (TINY | HEAVY)[name])
        while (age := time.monotonic() - start) < seconds:
            threads.append((age, server.threads()))
            time.sleep(0.02)
        report = running.result()
    late = [count for age, count in threads if age > SETTLED_AFTER_S]
    return {
        "replies/s": report["ok_per_s"],
        "p99 ms": report["p99_ms"],
        "peak threads": max(count for _, count in threads),
        "settled threads": median(late or [threads[-1][1]]),
    }


def compare(client: Path, asio_server: Path, name: str, rounds: int) -> bool:
    cores = (os.cpu_count() or 1) if sys.platform == "win32" else len(os.sched_getaffinity(0))
    # On a blocking load a small pool would spend the run draining its queue.
    sizes = [LARGE_POOL] if name in ("step", "mixed") else [cores, LARGE_POOL]
    runs: dict[str, list[dict[str, float]]] = {}
    for _ in range(rounds):
        with tidepool(client) as server:
            runs.setdefault("tidepool", []).append(measure(client, server, name))
        for size in sizes:
            with program(asio_server, str(size)) as server:
                runs.setdefault(f"asio, {size}", []).append(measure(client, server, name))

    rates = {}
    for contender, results in runs.items():
        medians = {key: median(result[key] for result in results) for key in results[0]}
        rates[contender] = medians["replies/s"]
        figures = "  ".join(f"{key} {value:<9.7g}" for key, value in medians.items())
        print(f"{name:10} {contender:10} {figures}")
    ratio = rates.pop("tidepool") / max(rates.values())
    target = 0.95 if name in HEAVY else 3 if "--depth" in TINY[name] else 1
    return verdict(f"{name}, to the best fixed pool", ratio, ratio >= target, f"{target}x or more")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tidepool", type=Path, required=True)
    parser.add_argument("--asio-pool-server", type=Path, required=True)
    parser.add_argument("--loads", nargs="+", choices=TINY | HEAVY, default=TINY | HEAVY)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    met = [compare(args.tidepool, args.asio_pool_server, name, args.rounds) for name in args.loads]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
