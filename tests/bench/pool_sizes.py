"""Throughput by pool size and length of task, beside a thread per request and the tuner."""

import argparse
import csv
import sys
from collections import defaultdict
from pathlib import Path
from statistics import median

from contenders import load, program, tidepool
from matplotlib import pyplot

SIZES = [1, 2, 4, 8, 16, 32]
LOOPS = [1, 100, 1000, 10_000, 100_000, 500_000]
FIXED = [f"fixed {size}" for size in SIZES]
TUNED, SPAWNED = "tuner", "thread per request"
SECONDS = 1.5

Rates = dict[tuple[str, int], list[float]]  # By contender and loops: one for each round.


def measure(executable: Path, thread_per_request: Path, rounds: int) -> Rates:
    rates: Rates = defaultdict(list)
    for loops in LOOPS:
        print(f"WORK {loops}", file=sys.stderr)
        for _ in range(rounds):
            servers = {name: tidepool(executable, size) for name, size in zip(FIXED, SIZES)}
            servers |= {TUNED: tidepool(executable), SPAWNED: program(thread_per_request)}
            for name, starting in servers.items():
                with starting as server:
                    arguments = ["--connections", "64", f"WORK {loops}"]
                    report = load(executable, server, SECONDS, arguments)
                rates[name, loops].append(report["ok_per_s"])
    return rates


def write_csv(rates: Rates, file: Path) -> None:
    with file.open("w", newline="") as output:
        writer = csv.writer(output, lineterminator="\n")
        writer.writerow(["pool", "loops", "median_per_s", "lowest_per_s", "highest_per_s"])
        for (name, loops), runs in rates.items():
            writer.writerow([name, loops, round(median(runs)), round(min(runs)), round(max(runs))])


def plot(rates: Rates, file: Path) -> None:
    figure, panels = pyplot.subplots(2, 3, figsize=(10, 5.5), layout="constrained")
    for panel, loops in zip(panels.flat, LOOPS):
        runs = [rates[name, loops] for name in FIXED]
        panel.plot(SIZES, [median(size) for size in runs], "o-", label="fixed pool, with its range")
        panel.fill_between(
            SIZES, [min(size) for size in runs], [max(size) for size in runs], alpha=0.2
        )
        panel.axhline(median(rates[TUNED, loops]), color="C2", label=TUNED)
        panel.axhline(median(rates[SPAWNED, loops]), color="C3", linestyle="--", label=SPAWNED)
        panel.set(title=f"WORK {loops}", xscale="log", ylim=(0, None))
        panel.set_xticks(SIZES, SIZES)
        panel.minorticks_off()
    panels.flat[-1].legend(loc="lower right")
    figure.supxlabel("workers")
    figure.supylabel("replies per second")
    figure.savefig(file, dpi=90)


def tuner_keeps_up(rates: Rates, loops: int) -> bool:
    best = max(FIXED, key=lambda name: median(rates[name, loops]))
    tuned = median(rates[TUNED, loops])
    ratio = tuned / median(rates[best, loops])
    met = ratio >= 0.9 or tuned >= min(rates[best, loops])
    print(f"WORK {loops}: the tuner has {ratio:.2f}x the best, {best}{'' if met else '  MISSED'}")
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tidepool", type=Path, required=True)
    parser.add_argument("--thread-per-request", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True, help="folder for the CSV and the plot")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    rates = measure(args.tidepool, args.thread_per_request, args.rounds)
    args.out.mkdir(parents=True, exist_ok=True)
    write_csv(rates, args.out / "pool-sizes.csv")
    plot(rates, args.out / "pool-sizes.png")
    print("target: 0.9x the best fixed size, or within that size's range")
    return 0 if all([tuner_keeps_up(rates, loops) for loops in LOOPS]) else 1


if __name__ == "__main__":
    sys.exit(main())
