"""Plot one pool's workers, backlog and latency as one load follows another."""

import argparse
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from urllib.request import urlopen

from loading import free_ports, move_to, ok_per_second
from loads import HEAVY
from matplotlib import pyplot
from subject import running

# The last leaves a large pool for the idle phase to shrink.
PHASES = [
    ("step", "step: 2000/s of 20 ms"),
    ("cpu", "cpu: 256 clients"),
    ("lock", "lock: 256 clients"),
    ("step", "step again"),
]
QUIET_S, PHASE_S, IDLE_S = 1, 8, 10


def run_phases(executable: Path, port: int) -> list[tuple[float, str]]:
    """When each began."""
    marks = []
    time.sleep(QUIET_S)
    for name, label in PHASES:
        marks.append((time.monotonic(), label))
        ok_per_second(executable, port, PHASE_S, *HEAVY[name])
    marks.append((time.monotonic(), "idle"))
    time.sleep(IDLE_S)
    return marks


def pool_at(port: int, page: str) -> Any:
    with urlopen(f"http://127.0.0.1:{port}/{page}") as response:
        return json.load(response)["pools"]["default"]


def plot(
    samples: dict[float, Any], history: Any, marks: list[tuple[float, str]], file: Path
) -> None:
    start, end = min(samples), max(samples)
    figure, panels = pyplot.subplots(3, sharex=True, figsize=(10, 5), layout="constrained")
    times = [when - start for when in samples]
    for panel, key, label in zip(panels, ("workers", "queued"), ("workers", "backlog")):
        panel.plot(times, [pool[key] for pool in samples.values()], drawstyle="steps-post")
        panel.set(ylabel=label, ylim=(0, None))
    seconds = [end - start - age for age in history["age_s"]]
    for key, label in (("wait_p99_ms", "waiting"), ("run_p99_ms", "running")):
        panels[2].plot(seconds, history[key], ".-", drawstyle="steps-pre", label=label)
    panels[2].set(ylabel="p99 latency, ms", xlabel="seconds", xlim=(0, end - start))
    panels[2].set_yscale("log", nonpositive="mask")
    panels[2].legend(loc="center right")
    for when, label in marks:
        for panel in panels:
            panel.axvline(when - start, color="0.7", linewidth=0.8)
        panels[0].text(when - start, 1.05, label, transform=panels[0].get_xaxis_transform())
    figure.savefig(file, dpi=90)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tidepool", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True, help="folder for the plot")
    args = parser.parse_args()
    samples = {}
    with running(args.tidepool, {}) as subject, ThreadPoolExecutor() as executor:
        ports = free_ports("work", "http")
        listeners = [{"protocol": p, "address": "127.0.0.1", "port": ports[p]} for p in ports]
        move_to(subject, {"listeners": listeners})
        phases = executor.submit(run_phases, args.tidepool, ports["work"])
        while not phases.done():
            samples[time.monotonic()] = pool_at(ports["http"], "stats")
            time.sleep(0.05)
        history = pool_at(ports["http"], "history")["timeline"]
    marks = phases.result()
    args.out.mkdir(parents=True, exist_ok=True)
    plot(samples, history, marks, args.out / "timeline.png")

    above = [when for when, pool in samples.items() if pool["workers"] > pool["min_workers"]]
    shrinking = max(above) - marks[-1][0]
    met = max(above) < max(samples)
    print(f"above the minimum for {shrinking:.1f} s of {IDLE_S} idle{'' if met else '  MISSED'}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
