"""Compare a function and a warm script over HTTP with the same Python in four other servers."""

import argparse
import json
import os
import random
import re
import ssl
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPSConnection
from pathlib import Path
from statistics import median

from certificate import self_signed
from loading import free_ports, wait_for_port
from subject import PATIENCE_S, verdict


@dataclass
class Work:
    imports: str
    expression: str  # Makes the output from `body`.
    body: str
    connections: int
    rival: str
    targets: dict[str, float]  # Against the rival.
    threads: int = 1  # For each of a peer's processes.


TABLE = "day,amount\n" + "".join(f"{day},{day * 37 % 101}\n" for day in range(200))
SUMMARY = "pandas.read_csv(io.StringIO(body)).describe().to_csv()"
WAIT = "time.sleep(0.05) or body"
WORKS = {
    "tiny": Work("", "body[::-1]", "hello", 32, "Granian", {"function": 0.8, "warm": 0.25}),
    "pandas": Work(
        "import io, pandas", SUMMARY, TABLE, 8, "gunicorn", {"function": 1.05, "warm": 1}
    ),
    "waiting": Work(
        "import time", WAIT, "hello", 64, "Granian", {"function": 0.95, "warm": 0.95}, threads=64
    ),
}
FORMS = {
    "function": ("function.py", {"function": "work"}),
    "warm": ("plain.py", {"warm": "python"}),
}
PEERS = ["gunicorn", "Granian", "FastAPI", "waitress"]
SECURE, TLS_TARGET = "warm over TLS", 0.8
MANY_CALLS, MOST_GROWTH_KB = 1_000_000, 2048
HANDLES_OF_A_PROCESS = 7


def write_programs(work: Work, folder: Path) -> None:
    programs = {
        "plain.py": [
            "import sys",
            "body = sys.stdin.read()",
            f"sys.stdout.write({work.expression})",
        ],
        "function.py": ["def work(body):", f"    return {work.expression}"],
        "wsgi.py": [
            "def application(environ, start_response):",
            "    body = environ['wsgi.input'].read(int(environ['CONTENT_LENGTH'])).decode()",
            f"    output = ({work.expression}).encode()",
            "    start_response('200 OK', [('Content-Length', f'{len(output)}')])",
            "    return [output]",
        ],
        "asgi.py": [
            "import fastapi",
            "application = fastapi.FastAPI()",
            "@application.post('/jobs/it')",
            "def work(body: str = fastapi.Body(media_type='text/plain')):",
            f"    return fastapi.Response({work.expression})",
        ],
    }
    for name, lines in programs.items():
        (folder / name).write_text("\n".join([work.imports, *lines, ""]))
    (folder / "request.lua").write_text(
        f"wrk.method, wrk.body = 'POST', {json.dumps(work.body)}\n"
        "wrk.headers['Content-Type'] = 'text/plain'\n"
    )


@dataclass
class Bench:
    tidepool: Path
    programs: Path  # The folder of the one Python that every server uses, and of the peers.
    seconds: int
    work: Work
    folder: Path

    def command(self, contender: str, port: int) -> list[str]:
        """A peer has the processes that its manual advises, and threads for work that waits."""
        cores, threads = len(os.sched_getaffinity(0)), self.work.threads
        peers = {
            "gunicorn": f"gunicorn -w {2 * cores + 1} --threads {threads} -b 127.0.0.1:{port} wsgi",
            "Granian": f"granian --interface wsgi --host 127.0.0.1 --port {port} --workers {cores}"
            f" --blocking-threads {threads} wsgi:application",
            "FastAPI": f"uvicorn --host 127.0.0.1 --port {port} --workers {cores} --no-access-log"
            " asgi:application",
            "waitress": f"waitress-serve --listen 127.0.0.1:{port} --threads {max(threads, 4)}"
            " wsgi:application",
        }
        if contender in peers:
            program, *arguments = peers[contender].split()
            return [str(self.programs / program), *arguments]
        listener: dict[str, object] = {"protocol": "api", "address": "127.0.0.1", "port": port}
        if contender == SECURE:
            listener["tls"] = {"certificate": str(self_signed(self.folder))}
        file, keys = FORMS[contender.split()[0]]
        job = {"command": [str(self.programs / "python3"), file], "max_concurrent": 64, **keys}
        config = {"listeners": [listener], "jobs": {"it": job}}
        (self.folder / "config.json").write_text(json.dumps(config))
        return [str(self.tidepool), "run", "--config", "config.json"]

    def check_output(self, port: int, secure: bool) -> None:
        body, plain = self.work.body.encode(), [str(self.programs / "python3"), "plain.py"]
        expected = subprocess.check_output(plain, cwd=self.folder, input=body)
        connection = HTTPConnection("127.0.0.1", port, PATIENCE_S)
        if secure:
            context = ssl.create_default_context(cafile=self.folder / "site.pem")
            connection = HTTPSConnection("localhost", port, timeout=PATIENCE_S, context=context)
        connection.request("POST", "/jobs/it", body, {"Content-Type": "text/plain"})
        if (output := connection.getresponse().read()) != expected:
            raise AssertionError(f"expected {expected[:60]!r}, received {output[:60]!r}")
        connection.close()

    @contextmanager
    def serving(self, contender: str) -> Iterator[tuple[str, int]]:
        """Gives its URL and process id, once a first load has let its processes start."""
        port, secure = free_ports("http")["http"], contender == SECURE
        command, silent = self.command(contender, port), subprocess.DEVNULL
        with subprocess.Popen(command, cwd=self.folder, stdout=silent, stderr=silent) as server:
            try:
                wait_for_port("127.0.0.1", port)
                self.check_output(port, secure)
                url = f"http{'s' * secure}://127.0.0.1:{port}/jobs/it"
                self.load(url)
                yield url, server.pid
            finally:
                server.terminate()

    def load(self, url: str) -> tuple[int, float]:
        """How many replies came, and how many a second."""
        wrk = f"wrk -t 1 -c {self.work.connections} -d {self.seconds} --timeout 30 -s request.lua"
        report = subprocess.check_output([*wrk.split(), url], cwd=self.folder, text=True)
        found = re.search(r"(\d+) requests in.*^Requests/sec: +(\S+)", report, re.M | re.S)
        if not found or "Non-2xx" in report or "Socket errors" in report:
            raise RuntimeError(f"some requests to {url} failed:\n{report}")
        return int(found[1]), float(found[2])

    def compare(self, name: str, rounds: int) -> bool:
        contenders = [*FORMS, *PEERS, *[SECURE] * (name == "tiny")]
        turns: dict[str, list[float]] = {contender: [] for contender in contenders}
        for _ in range(rounds):
            for contender in random.sample(contenders, len(contenders)):
                with self.serving(contender) as (url, _):
                    turns[contender].append(self.load(url)[1])
        rates = {contender: median(turn) for contender, turn in turns.items()}
        figures = ", ".join(f"{contender} {rate:,.0f}" for contender, rate in rates.items())
        print(f"{name}, replies a second: {figures}", flush=True)
        goals = [(form, self.work.rival, target) for form, target in self.work.targets.items()]
        goals += [(SECURE, "warm", TLS_TARGET)] * (SECURE in rates)
        met = True
        for ours, theirs, target in goals:
            ratio = rates[ours] / rates[theirs]
            label = f"{name}: {ours}, to {theirs}"
            met &= verdict(label, ratio, ratio >= target, f"{target}x or more")
        return met

    def stays_flat(self) -> bool:
        with self.serving("function") as (url, pid):
            before, calls = footprint(pid), 0
            while calls < MANY_CALLS:
                calls += self.load(url)[0]
            after = footprint(pid)
        print(f"over {calls:,} calls, the server's (KiB, handles, processes): {before} to {after}")
        # The tuner may have changed the number of processes, and each has handles of its own.
        handles = after[1] - before[1] - (after[2] - before[2]) * HANDLES_OF_A_PROCESS
        growth = after[0] - before[0]
        met = growth <= MOST_GROWTH_KB and handles <= 0
        print(f"it gained {growth} KiB and {handles} handles{'' if met else '  MISSED'}")
        return met


def footprint(pid: int) -> tuple[int, int, int]:
    """Resident KiB, handles, and child processes."""
    time.sleep(0.5)  # For the last load's connections to close.
    process = Path(f"/proc/{pid}")
    resident = (process / "status").read_text().split("VmRSS:")[1].split()[0]
    children = [one.read_text().split() for one in process.glob("task/*/children")]
    return int(resident), len(os.listdir(process / "fd")), sum(map(len, children))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tidepool", type=Path, required=True)
    parser.add_argument("--peers", type=Path, required=True, help="an environment with the peers")
    parser.add_argument("--loads", nargs="+", choices=[*WORKS, "flat"], default=[*WORKS, "flat"])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=int, default=3, help="of warming up, and of measuring")
    args = parser.parse_args()
    met = True
    for name in args.loads:
        work = WORKS["tiny" if name == "flat" else name]
        with tempfile.TemporaryDirectory() as folder:
            write_programs(work, Path(folder))
            programs = args.peers.resolve() / "bin"
            bench = Bench(args.tidepool.resolve(), programs, args.seconds, work, Path(folder))
            met &= bench.stays_flat() if name == "flat" else bench.compare(name, args.rounds)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
