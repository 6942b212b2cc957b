"""Compare warm jobs with cold ones, with a loop inside one Python, and with ECHO."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from subject import Subject, expect, running, verdict

SOAK_RUNS = 100_000
SALES = "region,amount\n" + "".join(f"r{i % 7},{i * i % 97}\n" for i in range(200))
SCRIPTS = {
    "sales.csv": SALES,
    "line.py": "print('hello')",
    "line.ps1": "'hello'",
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


def job_timer(server: Subject, job: str, output: bytes) -> Timer:
    return timer(server, f"RUN {job}", b"DATA %d\n%s\n" % (len(output), output))


def medians_ms(rounds: int, *contenders: tuple[Timer, int]) -> list[float]:
    """They take turns, so that a slow spell falls on all of them. The first turn is not counted."""
    turns = [[run(count) for run, count in contenders] for _ in range(rounds + 1)][1:]
    return [1e3 * statistics.median(sum(times, [])) for times in zip(*turns)]


def pandas(server: Subject, folder: Path) -> bool:
    output = subprocess.check_output([sys.executable, "table.py"], cwd=folder)
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "loop.py"], cwd=folder, stdin=pipe, stdout=pipe) as loop:

        def in_loop(count: int) -> list[float]:
            assert loop.stdin and loop.stdout
            loop.stdin.write(b"%d\n" % count)
            loop.stdin.flush()
            return [float(word) for word in loop.stdout.readline().split()]

        warm, looped = medians_ms(30, (job_timer(server, "table.py", output), 10), (in_loop, 10))
    (cold,) = medians_ms(5, (job_timer(server, "cold-table.py", output), 1))
    print(f"pandas: {cold:.0f} ms cold, {warm:.2f} ms warm, {looped:.2f} ms in a loop")
    met = verdict("  cold to warm", cold / warm, cold >= 50 * warm, "50x or more")
    return verdict("  warm to loop", warm / looped, warm <= 1.1 * looped, "1.1x or less") and met


def one_line(server: Subject) -> bool:
    script, echo = job_timer(server, "line.py", b"hello\n"), timer(server, "ECHO a", b"OK a\n")
    warm, echoed = medians_ms(10, (script, 300), (echo, 300))
    met = warm - echoed <= 0.2
    print(f"one line of Python: {warm:.3f} ms warm, {echoed:.3f} ms for ECHO")
    print(
        f"  more than ECHO: {warm - echoed:.3f} ms (target 0.2 or less){'' if met else '  MISSED'}"
    )
    return met


def powershell(server: Subject) -> bool:
    jobs = (job_timer(server, job, b"hello\n") for job in ("cold-line.ps1", "line.ps1"))
    cold, warm = medians_ms(5, *zip(jobs, (1, 40)))
    print(f"one line of PowerShell: {cold:.0f} ms cold, {warm:.1f} ms warm")
    return verdict("  cold to warm", cold / warm, cold >= 20 * warm, "20x or more")


def soak(server: Subject) -> bool:
    client, batch = server.connect(), 100

    def after(runs: int) -> tuple[int, int]:
        for _ in range(runs // batch):
            expect(client, b"RUN line.py\n" * batch, b"DATA 6\nhello\n\n" * batch)
        return server.resident_bytes(), server.handles()

    (memory, handles), (last_memory, last_handles) = after(SOAK_RUNS // 10), after(SOAK_RUNS)
    print(
        f"{SOAK_RUNS} warm runs: {memory / 1e6:.1f} MB and {handles} handles before,"
        f" {last_memory / 1e6:.1f} MB and {last_handles} after"
    )
    growth = last_memory / memory
    met = verdict("  memory", growth, growth <= 1.05, "1.05x or less")
    return verdict("  handles", last_handles / handles, last_handles <= handles, "1x") and met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tidepool", type=Path, required=True)
    parser.add_argument("--pwsh", required=True)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, text in SCRIPTS.items():
            (folder / file).write_text(text)

        def measure(script: str, how: Callable[[Subject], bool]) -> bool:
            is_python = script.endswith(".py")
            program = [sys.executable] if is_python else [options.pwsh, "-NoProfile", "-File"]
            quiet = {"POWERSHELL_TELEMETRY_OPTOUT": "1"}
            cold = {"command": [*program, script], "cwd": name, "env": quiet, "max_concurrent": 2}
            warm = {**cold, "warm": "python" if is_python else "powershell", "warm_min": 2}
            jobs = {script: warm, f"cold-{script}": cold}
            with running(options.tidepool, {"jobs": jobs}) as server:
                return how(server)

        met = [
            measure("table.py", lambda server: pandas(server, folder)),
            measure("line.py", one_line),
            measure("line.ps1", powershell),
            measure("line.py", soak),
        ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
