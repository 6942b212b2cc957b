"""Compare a warm script over HTTP with the same work in gunicorn, and TLS with plain HTTP."""

import argparse
import json
import os
import re
import ssl
import subprocess
import sys
import tempfile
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
    expression: str  # Makes the output from `given`.
    given: str
    connections: int
    target: float  # Against gunicorn.


TABLE = "day,amount\n" + "".join(f"{day},{day * 37 % 101}\n" for day in range(200))
WORKS = {
    "tiny": Work("", "given[::-1]", "hello", 32, 1.2),
    "pandas": Work(
        "import io, pandas", "pandas.read_csv(io.StringIO(given)).describe().to_csv()", TABLE, 8, 1
    ),
    "waiting": Work("from time import sleep", "[sleep(0.05), given][1]", "hello", 64, 10),
}
TLS_TARGET = 0.8


def write_programs(work: Work, folder: Path) -> None:
    (folder / "plain.py").write_text(
        f"import sys\n{work.imports}\ngiven = sys.stdin.read()\nprint({work.expression}, end='')\n"
    )
    (folder / "wsgi.py").write_text(
        f"{work.imports}\n"
        "def application(environ, start_response):\n"
        "    given = environ['wsgi.input'].read().decode()\n"
        f"    output = ({work.expression}).encode()\n"
        "    start_response('200 OK', [('Content-Length', f'{len(output)}')])\n"
        "    return (output,)\n"
    )
    (folder / "request.lua").write_text(f"wrk.method, wrk.body = 'POST', {json.dumps(work.given)}")


def command_of(contender: str, tidepool: Path, port: int, folder: Path) -> list[str]:
    if contender == "gunicorn":
        advised = 2 * len(os.sched_getaffinity(0)) + 1
        return ["gunicorn", f"--workers={advised}", f"--bind=127.0.0.1:{port}", "wsgi"]
    listener: dict[str, object] = {"protocol": "api", "address": "127.0.0.1", "port": port}
    if contender == "tidepool, TLS":
        listener["tls"] = {"certificate": str(self_signed(folder))}
    job = {"command": [sys.executable, "plain.py"], "warm": "python", "max_concurrent": 64}
    (folder / "config.json").write_text(json.dumps({"listeners": [listener], "jobs": {"it": job}}))
    return [str(tidepool.resolve()), "run", "--config", "config.json"]


def check_output(work: Work, port: int, secure: bool, folder: Path) -> None:
    given = work.given.encode()
    expected = subprocess.check_output([sys.executable, "plain.py"], cwd=folder, input=given)
    connection = HTTPConnection("127.0.0.1", port, PATIENCE_S)
    if secure:
        context = ssl.create_default_context(cafile=folder / "site.pem")
        connection = HTTPSConnection("localhost", port, timeout=PATIENCE_S, context=context)
    connection.request("POST", "/jobs/it", given)
    if (output := connection.getresponse().read()) != expected:
        raise AssertionError(f"expected {expected[:60]!r}, received {output[:60]!r}")
    connection.close()


def rate_of(contender: str, tidepool: Path, work: Work, folder: Path) -> float:
    port, secure = free_ports("http")["http"], contender.endswith("TLS")
    command, silent = command_of(contender, tidepool, port, folder), subprocess.DEVNULL
    with subprocess.Popen(command, cwd=folder, stdout=silent, stderr=silent) as server:
        try:
            wait_for_port("127.0.0.1", port)
            check_output(work, port, secure, folder)
            wrk = f"wrk -t 1 -c {work.connections} -d 3 --timeout 30 -s request.lua".split()
            wrk.append(f"http{'s' * secure}://127.0.0.1:{port}/jobs/it")
            subprocess.check_output(wrk, cwd=folder)  # Processes start in this one.
            report = subprocess.check_output(wrk, cwd=folder, text=True)
        finally:
            server.terminate()
    rate = re.search(r"^Requests/sec: +(\S+)", report, re.MULTILINE)
    if not rate or "Non-2xx" in report or "Socket errors" in report:
        raise RuntimeError(f"{contender} failed some requests:\n{report}")
    return float(rate[1])


def compare(tidepool: Path, name: str, rounds: int) -> bool:
    work = WORKS[name]
    contenders = ["tidepool", "gunicorn", *["tidepool, TLS"] * (name == "tiny")]
    with tempfile.TemporaryDirectory() as folder:
        write_programs(work, Path(folder))
        turns = [
            [rate_of(contender, tidepool, work, Path(folder)) for contender in contenders]
            for _ in range(rounds)
        ]
    ours, theirs, *secure = (median(turn[i] for turn in turns) for i in range(len(contenders)))
    label = f"{name}: {ours:,.0f} responses a second, to gunicorn's {theirs:,.0f}"
    met = verdict(label, ours / theirs, ours >= work.target * theirs, f"{work.target}x or more")
    for rate in secure:
        label = f"{name} over TLS: {rate:,.0f}, to plain HTTP"
        met &= verdict(label, rate / ours, rate >= TLS_TARGET * ours, f"{TLS_TARGET}x or more")
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tidepool", type=Path, required=True)
    parser.add_argument("--loads", nargs="+", choices=WORKS, default=WORKS)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    met = [compare(args.tidepool, name, args.rounds) for name in args.loads]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
