"""Measure what an idle server and an idle connection cost, and how a cold pool meets a burst."""

import argparse
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from subject import Subject, expect, running

WATCH_S = 20
CONNECTIONS = 900


def cpu_seconds(subject: Subject) -> float:
    threads = Path(f"/proc/{subject.process.pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def within(name: str, figure: float, limit: float, unit: str) -> bool:
    print(f"{name}: {figure:.3g} {unit} (target under {limit}){'  MISSED' * (figure >= limit)}")
    return figure < limit


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tidepool", type=Path, required=True)
    with running(parser.parse_args().tidepool, {}) as subject, ExitStack() as held:
        before = cpu_seconds(subject)
        time.sleep(WATCH_S)
        share = (cpu_seconds(subject) - before) / WATCH_S
        memory = subject.resident_bytes()

        for _ in range(CONNECTIONS):
            expect(held.enter_context(subject.connect()), b"ECHO hello\n", b"OK hello\n")
        each = (subject.resident_bytes() - memory) / CONNECTIONS

        start = time.monotonic()
        expect(held.enter_context(subject.connect()), b"SLEEP 200\n" * 16, b"OK 200\n" * 16)
        burst = time.monotonic() - start
    met = [
        within("idle CPU", 100 * share, 0.2, "% of a core"),
        within("idle memory", memory / 1e6, 15, "MB"),
        within("an idle connection", each / 1e3, 4, "KB"),
        within("16 pipelined SLEEP 200, cold", burst, 0.6, "s"),
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
