"""Compare fresh and warm jobs with cold ones, with a loop inside one Python, and with ECHO."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from subject import Subject, expect, running, verdict, wait_until

SOAK_RUNS = 100_000
CALLERS, SUSTAINED_S = 4, 4
FRESH = {"max_runs": 1}
SALES = "region,amount\n" + "".join(f"r{i % 7},{i * i % 97}\n" for i in range(200))
SCRIPTS = {
    "sales.csv": SALES,
    "line.py": "print('hello')",
    "line.ps1": "'hello'",
    "total.py": "import pandas\nprint(pandas.read_csv('sales.csv').amount.sum())",
    "pipeline.ps1": """Import-Csv sales.csv | Where-Object { [int] $_.amount -gt 50 } |
    Group-Object region | Sort-Object Name | ForEach-Object { "$($_.Name) $($_.Count)" }
""",
    "model.py": """import time
loaded_at = time.process_time() + 1.5
while time.process_time() < loaded_at:
    pass
WEIGHTS = [0.5, 0.25]
""",
    "score.py": "import model\nprint(sum(model.WEIGHTS))",
    "table.py": """import pandas
sales = pandas.read_csv("sales.csv")
print(sales.groupby("region").amount.describe().to_json())
""",
    # Runs the script as often as each line of its input says, and answers with the times.
    "loop.py": """import contextlib, io, sys, time
code = compile(open("table.py").read(), "table.py", "exec")
for line in sys.stdin:
    times = []
    for _ in range(int(line)):
        began = time.perf_counter()
        with contextlib.redirect_stdout(io.StringIO()):
            exec(code, {"__name__": "__main__"})
        times.append(time.perf_counter() - began)
    print(*times, flush=True)
""",
}

# Takes a count, and gives the seconds that each run took.
Timer = Callable[[int], list[float]]


def timer(server: Subject, request: str, reply: bytes) -> Timer:
    connection, line = server.connect(), f"{request}\n".encode()

    def once() -> float:
        began = time.perf_counter()
        expect(connection, line, reply)
        return time.perf_counter() - began

    return lambda count: [once() for _ in range(count)]


def job_timer(server: Subject, output: bytes) -> Timer:
    return timer(server, "RUN job", b"DATA %d\n%s\n" % (len(output), output))


def medians_ms(rounds: int, *contenders: tuple[Timer, int]) -> list[float]:
    """They take turns, so that a slow spell falls on all of them. The first turn is not counted."""
    turns = [[run(count) for run, count in contenders] for _ in range(rounds + 1)][1:]
    return [1e3 * statistics.median(sum(times, [])) for times in zip(*turns)]


@dataclass
class Script:
    """Each way of running it gets a server of its own, so that no other job's spare is starting."""

    tidepool: Path
    folder: Path
    runner: str
    command: list[str]

    def __post_init__(self) -> None:
        self.output = subprocess.check_output(self.command, cwd=self.folder)

    def cold(self, **keys: Any) -> AbstractContextManager[Subject]:
        env = {"POWERSHELL_TELEMETRY_OPTOUT": "1"}
        job = {"command": self.command, "cwd": str(self.folder), "env": env, **keys}
        pool = {"min_workers": CALLERS, "max_workers": CALLERS}
        return running(self.tidepool, {"jobs": {"job": job}, "pools": {"default": pool}})

    def warm(self, **keys: Any) -> AbstractContextManager[Subject]:
        return self.cold(warm=self.runner, **keys)


def wait_for_spares(server: Subject) -> None:
    """They are ready once they have stopped using the processor."""

    def ticks() -> dict[str, list[str]]:
        used = {}
        for stat in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError):
                fields = stat.read_text().rpartition(")")[2].split()
                if int(fields[1]) == server.process.pid:
                    used[stat.parent.name] = fields[11:13]
        return used

    def are_still() -> bool:
        before = ticks()
        time.sleep(0.25)
        return bool(before) and ticks() == before

    wait_until(are_still, "the spares are ready")


def back_to_back_ms(serving: AbstractContextManager[Subject], output: bytes, calls: int) -> float:
    with serving as server:
        return 1e3 * statistics.median(job_timer(server, output)(calls))


def compare(name: str, script: Script, calls: int, target: int, **keys: Any) -> tuple[float, bool]:
    """Gives the cold median, and whether fresh meets its target."""
    cold = back_to_back_ms(script.cold(), script.output, calls)
    with script.warm(**FRESH, **keys) as server:
        call, times = job_timer(server, script.output), []
        for _ in range(calls):
            wait_for_spares(server)
            times += call(1)
    fresh = 1e3 * statistics.median(times)
    # With room for one process, and no pause, no call finds a spare ready.
    waited = back_to_back_ms(script.warm(**FRESH, **keys, max_concurrent=1), script.output, calls)
    print(f"{name}: {cold:.0f} ms cold, {fresh:.1f} ms fresh, {waited:.0f} ms with no spare")
    return cold, verdict(
        "  cold to fresh", cold / fresh, cold >= target * fresh, f"{target}x or more"
    )


def rate(serving: AbstractContextManager[Subject], output: bytes) -> float:
    with serving as server, ThreadPoolExecutor(CALLERS) as callers:
        began = time.perf_counter()

        def keep_calling(call: Timer) -> int:
            count = 0
            while time.perf_counter() < began + SUSTAINED_S:
                count += len(call(1))
            return count

        calls = sum(callers.map(keep_calling, [job_timer(server, output) for _ in range(CALLERS)]))
        return calls / (time.perf_counter() - began)


def sustain(script: Script) -> None:
    cold, fresh = rate(script.cold(), script.output), rate(script.warm(**FRESH), script.output)
    print(f"  runs a second for {CALLERS} callers: {cold:.1f} cold, {fresh:.1f} fresh")


def pandas(script: Script) -> bool:
    cold, met = compare("pandas, describing each group", script, 5, 15)
    sustain(script)
    pipe, command = subprocess.PIPE, [sys.executable, "loop.py"]
    with subprocess.Popen(command, cwd=script.folder, stdin=pipe, stdout=pipe) as loop:

        def in_loop(count: int) -> list[float]:
            assert loop.stdin and loop.stdout
            loop.stdin.write(b"%d\n" % count)
            loop.stdin.flush()
            return [float(word) for word in loop.stdout.readline().split()]

        with script.warm() as server:
            warm, looped = medians_ms(10, (job_timer(server, script.output), 10), (in_loop, 10))
    print(f"  {warm:.2f} ms warm, {looped:.2f} ms in a loop")
    met &= verdict("  cold to warm", cold / warm, cold >= 50 * warm, "50x or more")
    return verdict("  warm to loop", warm / looped, warm <= 1.1 * looped, "1.1x or less") and met


def pandas_sum(script: Script) -> bool:
    _, met = compare("pandas, summing a column", script, 5, 15)
    print(f"  {back_to_back_ms(script.warm(), script.output, 100):.2f} ms warm")
    return met


def preloaded(script: Script) -> bool:
    _, met = compare("a preloaded module that takes 1.5 s", script, 3, 15, preload=["model"])
    print(f"  {back_to_back_ms(script.warm(preload=['model']), script.output, 100):.2f} ms warm")
    return met


def powershell(script: Script) -> bool:
    _, met = compare("a short PowerShell pipeline", script, 5, 6)
    sustain(script)
    print(f"  {back_to_back_ms(script.warm(), script.output, 40):.1f} ms warm")
    return met


def powershell_line(script: Script) -> bool:
    cold = back_to_back_ms(script.cold(), script.output, 3)
    warm = back_to_back_ms(script.warm(), script.output, 150)
    print(f"one line of PowerShell: {cold:.0f} ms cold, {warm:.1f} ms warm")
    return verdict("  cold to warm", cold / warm, cold >= 20 * warm, "20x or more")


def one_line(server: Subject) -> bool:
    script, echo = job_timer(server, b"hello\n"), timer(server, "ECHO a", b"OK a\n")
    warm, echoed = medians_ms(10, (script, 300), (echo, 300))
    met = warm - echoed <= 0.2
    print(f"one line of Python: {warm:.3f} ms warm, {echoed:.3f} ms for ECHO")
    print(
        f"  more than ECHO: {warm - echoed:.3f} ms (target 0.2 or less){'' if met else '  MISSED'}"
    )
    return met


def soak(server: Subject) -> bool:
    client, batch = server.connect(), 100

    def after(runs: int) -> tuple[int, int]:
        for _ in range(runs // batch):
            expect(client, b"RUN job\n" * batch, b"DATA 6\nhello\n\n" * batch)
        return server.resident_bytes(), server.handles()

    (memory, handles), (last_memory, last_handles) = after(SOAK_RUNS // 10), after(SOAK_RUNS)
    print(
        f"{SOAK_RUNS} warm runs: {memory / 1e6:.1f} MB and {handles} handles before,"
        f" {last_memory / 1e6:.1f} MB and {last_handles} after"
    )
    growth = last_memory / memory
    met = verdict("  memory", growth, growth <= 1.05, "1.05x or less")
    return verdict("  handles", last_handles / handles, last_handles <= handles, "1x") and met


def overhead(script: Script) -> bool:
    with script.warm(warm_min=2, max_concurrent=2) as server:
        return one_line(server) & soak(server)


PARTS = {
    "pandas-sum": (pandas_sum, "total.py"),
    "pandas": (pandas, "table.py"),
    "preload": (preloaded, "score.py"),
    "powershell": (powershell, "pipeline.ps1"),
    "powershell-line": (powershell_line, "line.ps1"),
    "overhead": (overhead, "line.py"),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tidepool", type=Path, required=True)
    parser.add_argument("--pwsh", required=True)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    programs = {"python": [sys.executable], "powershell": [options.pwsh, "-NoProfile", "-File"]}
    met = True
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, text in SCRIPTS.items():
            (folder / file).write_text(text)
        for part in options.only:
            measure, file = PARTS[part]
            runner = "python" if file.endswith(".py") else "powershell"
            met &= measure(Script(options.tidepool, folder, runner, [*programs[runner], file]))
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
